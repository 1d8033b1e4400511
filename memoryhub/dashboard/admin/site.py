"""The Django admin. It shows people their own projects, and changes rows only through the usual functions."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from memoryhub.accounts.actors import Actor, Permission, staff_actors
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.core.errors import Refusal
from memoryhub.dashboard.admin.deletion import delete_counted
from memoryhub.dashboard.admin.rules import RULES, Rules
from memoryhub.ownership.records import OwnedRecord
from memoryhub.privacy import losses

HIDDEN = {
    *(
        "digest",
        "encrypted_key",
        "vector",
        "terms",
        "slot",
        "fingerprints",
        "deleted_turns",
        "stored_in",
    ),
    *(
        "index_stamp",
        "index_epoch",
        "history_version",
        "history_holder",
        "user_pks",
        "also_shown",
    ),
}


class Site(admin.AdminSite):
    site_header = site_title = "MemoryHub admin"
    index_title = "Records"

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(request.user.is_active and actors_of(request))

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """The dashboard's sign-in is the one that is throttled and styled."""
        if request.user.is_authenticated:
            return redirect("home")
        return redirect(
            reverse(
                "sign-in",
                query={"next": request.GET.get("next", reverse("admin:index"))},
            )
        )


def actors_of(request: Any) -> dict[int, Actor]:
    if not hasattr(request, "admin_actors"):
        request.admin_actors = {
            actor.project.pk: actor for actor in staff_actors(request.user)
        }
    return request.admin_actors


def _follow(row: Any, path: str) -> Any:
    for name in filter(None, path.split("__")):
        row = getattr(row, name, None)
    return row


class RecordAdmin(admin.ModelAdmin):
    rules: Rules
    show_full_result_count = False
    list_per_page = 50

    def __init__(self, model: type[Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        rules = self.rules = RULES[model]
        self.list_display, self.form = ("__str__", *rules.columns), rules.form

    def get_search_fields(self, request: HttpRequest) -> Any:
        return self.rules.search

    def get_list_filter(self, request: HttpRequest) -> Any:
        return self.rules.filters

    def get_list_select_related(self, request: HttpRequest) -> Any:
        paths = [self.rules.project, self.rules.user or "", *self.rules.columns]
        relations = {field.name for field in self.opts.fields if field.is_relation}
        return [
            path.removesuffix("__pk")
            for path in paths
            if path.split("__")[0] in relations
        ]

    def actor_for(self, request: HttpRequest, row: Any) -> Actor:
        return actors_of(request)[_follow(row, self.rules.project)]

    def owner_of(self, row: Any) -> EndUser | None:
        return None if self.rules.user is None else _follow(row, self.rules.user)

    def _may(self, request: HttpRequest, permission: Permission, row: Any) -> bool:
        actors = [self.actor_for(request, row)] if row else actors_of(request).values()
        return any(actor.may(permission) for actor in actors)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        readable = [
            pk for pk, actor in actors_of(request).items() if actor.may(self.rules.read)
        ]
        return (
            super()
            .get_queryset(request)
            .filter(Q(**{f"{self.rules.project}__in": readable}))
        )

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, self.rules.read, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.rules.edit is not None and self._may(
            request, self.rules.change, obj
        )

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        can_be_deleted = bool(self.rules.delete or self.rules.counted_deletion)
        return can_be_deleted and self._may(request, self.rules.change, obj)

    def by_project(
        self, request: HttpRequest, rows: QuerySet[Any]
    ) -> list[tuple[Actor, QuerySet[Any]]]:
        """The rows of each project, with who this person is there."""
        pks = set(rows.order_by().values_list(self.rules.project, flat=True))
        return [
            (actors_of(request)[pk], rows.filter(**{self.rules.project: pk}))
            for pk in sorted(pks)
        ]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        found, may_repeat = super().get_search_results(request, queryset, search_term)
        text = search_term.strip()
        for actor in actors_of(request).values():
            if text and self.rules.find and actor.may(self.rules.read):
                found |= queryset.filter(
                    pk__in=self.rules.find(actor, text).values("pk")
                )
        return found, may_repeat

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return lookup.split("__")[0] in self.rules.filters

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [
            field.name
            for field in self.opts.fields
            if field.name not in (*HIDDEN, *self.rules.editable)
        ]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        own = {field.name for field in self.opts.fields}
        may_edit = self.has_change_permission(request, obj)
        return [
            *(name for name in self.rules.editable if may_edit or name in own),
            *self.get_readonly_fields(request),
        ]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        rows = list(objs)
        refused = {
            str(self.opts.verbose_name)
            for row in rows
            if not self.has_delete_permission(request, row)
        }
        counts: dict[Any, int] = {self.opts.verbose_name_plural: len(rows)}
        if issubclass(self.model, OwnedRecord) and self.model.ownership.label:
            counts = losses.with_dependants(self.model, [row.pk for row in rows])
        return [str(row) for row in rows[:100]], dict(counts), refused, []

    def get_form(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        # Django makes a new class for each request.
        form_class: Any = super().get_form(request, *args, **kwargs)
        form_class.refusal = getattr(request, "refusal", None)
        return form_class

    def save_model(
        self, request: HttpRequest, obj: Any, form: Any, change: bool
    ) -> None:
        assert self.rules.edit is not None
        # Validating the form has written the typed values into `obj`.
        stored = self.model._default_manager.get(pk=obj.pk)
        self.rules.edit(self.actor_for(request, stored), stored, form.changes())

    def count_and_delete(
        self, request: HttpRequest, rows: QuerySet[Any]
    ) -> HttpResponse:
        assert self.rules.counted_deletion is not None
        shares = self.by_project(request, rows)
        if not all(actor.may(self.rules.change) for actor, _ in shares):
            raise PermissionDenied
        return delete_counted(self, request, self.rules.counted_deletion, shares)

    def get_actions(self, request: HttpRequest) -> Any:
        actions = super().get_actions(request)
        if self.rules.counted_deletion and "delete_selected" in actions:
            _, name, description = actions["delete_selected"]
            actions[name] = (RecordAdmin.count_and_delete, name, description)
        return actions

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        row = self.get_object(request, unquote(object_id))
        if row and self.rules.counted_deletion:
            return self.count_and_delete(request, self.model.objects.filter(pk=row.pk))
        return super().delete_view(request, object_id, extra_context)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        assert self.rules.delete is not None
        self.rules.delete(self.actor_for(request, obj), obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.delete_model(request, row)

    def _audit(self, request: HttpRequest, verb: str, rows: list[Any]) -> None:
        for actor in actors_of(request).values() if self.rules.user is not None else ():
            if theirs := [row for row in rows if self.actor_for(request, row) is actor]:
                kind = {"enduser": "user"}.get(
                    self.opts.model_name or "", self.opts.model_name
                )
                target = (
                    getattr(theirs[0], "public_id", f"{kind}:{theirs[0].pk}")
                    if verb == "view"
                    else ""
                )
                owners = [self.owner_of(row) for row in theirs]
                audit.record(
                    actor,
                    f"{kind}.{verb}",
                    target,
                    user=owners[0] if target else None,
                    shown=owners,
                    admin=1,
                )

    def changelist_view(
        self, request: HttpRequest, extra_context: Any = None
    ) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        if listing := getattr(response, "context_data", {}).get("cl"):
            self._audit(request, "list", list(listing.result_list))
        return response

    def changeform_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            response = super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            # The form comes back with what was typed, and with this as its error.
            request.refusal = refusal
            response = super().changeform_view(request, *args, **kwargs)
        if shown := getattr(response, "context_data", {}).get("original"):
            self._audit(request, "view", [shown])
        return response


site = Site()
site.register(list(RULES), RecordAdmin)
