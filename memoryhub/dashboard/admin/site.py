"""The Django admin's site, and the one class that serves every model in `RULES`.

It shows people only their own projects, and changes rows only through the functions
that the other screens call.
"""

from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from memoryhub.accounts.actors import Actor, Permission, staff_actors
from memoryhub.core.errors import Refusal
from memoryhub.dashboard.admin.deletion import delete_counted
from memoryhub.dashboard.admin.reads import record_list, record_view
from memoryhub.dashboard.admin.rules import RULES, Rules
from memoryhub.ownership.records import OwnedRecord
from memoryhub.privacy import losses

HIDDEN_FIELDS = {
    "digest",
    "encrypted_key",
    "vector",
    "terms",
    "slot",
    "fingerprints",
    "deleted_turns",
    "stored_in",
    "stamp",
    "index_stamp",
    "index_epoch",
    "history_version",
    "history_holder",
    "user_pks",
    "also_shown",
}
MOST_NAMED = 100


class Site(admin.AdminSite):
    site_header = site_title = "MemoryHub admin"
    index_title = "Records"

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(request.user.is_active and actors_of(request))

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Leads to the dashboard's sign-in, which limits wrong attempts."""
        if request.user.is_authenticated:
            return redirect("home")
        way_back = request.GET.get("next", reverse("admin:index"))
        return redirect(reverse("sign-in", query={"next": way_back}))

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        """Leads to the dashboard's page, which is audited and can be turned off."""
        return redirect("password")


def actors_of(request: Any) -> dict[int, Actor]:
    """Who this person is in each of their projects, by the project's pk."""
    if not hasattr(request, "admin_actors"):
        request.admin_actors = {
            actor.project.pk: actor for actor in staff_actors(request.user)
        }
    return request.admin_actors


class RecordAdmin(admin.ModelAdmin):
    rules: Rules
    show_full_result_count = False
    list_per_page = 50

    def __init__(self, model: type[Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        self.rules = RULES[model]
        self.list_display = ("__str__", *self.rules.columns)
        self.form = self.rules.form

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
        return actors_of(request)[self.rules.project_pk_of(row)]

    def _may(self, request: HttpRequest, permission: Permission, row: Any) -> bool:
        if row:
            return self.actor_for(request, row).may(permission)
        return any(actor.may(permission) for actor in actors_of(request).values())

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        readable = [
            pk for pk, actor in actors_of(request).items() if actor.may(self.rules.read)
        ]
        rows = super().get_queryset(request)
        return rows.filter(**{f"{self.rules.project}__in": readable})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, self.rules.read, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        can_be_edited = self.rules.edit is not None
        return can_be_edited and self._may(request, self.rules.change, obj)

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
        if not text or self.rules.find is None:
            return found, may_repeat
        for actor in actors_of(request).values():
            if actor.may(self.rules.read):
                matches = self.rules.find(actor, text).values("pk")
                found |= queryset.filter(pk__in=matches)
        return found, may_repeat

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return lookup.split("__")[0] in self.rules.filters

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [
            field.name
            for field in self.opts.fields
            if field.name not in HIDDEN_FIELDS and field.name not in self.rules.editable
        ]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        names = list(self.rules.editable)
        if not self.has_change_permission(request, obj):
            # Some of them exist only in the edit form.
            stored = {field.name for field in self.opts.fields}
            names = [name for name in names if name in stored]
        return [*names, *self.get_readonly_fields(request)]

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
        return [str(row) for row in rows[:MOST_NAMED]], dict(counts), refused, []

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

    def changelist_view(
        self, request: HttpRequest, extra_context: Any = None
    ) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        listing = getattr(response, "context_data", {}).get("cl")
        if listing:
            for actor in actors_of(request).values():
                record_list(actor, self.model, listing.result_list)
        return response

    def changeform_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            response = super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            # The form comes back with what was typed, and with this as its error.
            request.refusal = refusal
            response = super().changeform_view(request, *args, **kwargs)
        row = getattr(response, "context_data", {}).get("original")
        if row:
            record_view(self.actor_for(request, row), row)
        return response


site = Site()
site.register(list(RULES), RecordAdmin)
