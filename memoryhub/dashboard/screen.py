"""What every screen shares: who is looking, at which project, and paging."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.db.models import Model, QuerySet
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseNotAllowed,
    QueryDict,
)
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from memoryhub.accounts.actors import Actor, Permission, staff_actors
from memoryhub.core.errors import NotFound
from memoryhub.core.paging import Page, paginate

Row = TypeVar("Row", bound=Model)
PAGE_SIZE = 50


class PageRequest(HttpRequest):
    user: User
    htmx: HtmxDetails
    actor: Actor
    # One for each of this person's projects.
    actors: list[Actor]


def screen(
    needs: Permission,
    *,
    or_on_test_users: bool = False,
    methods: Sequence[str] = ("GET", "HEAD"),
) -> Callable[[Callable[..., HttpResponseBase]], Callable[..., HttpResponseBase]]:
    """With `or_on_test_users` a developer gets in too, and the functions behind the screen confine them."""

    def decorate(
        view: Callable[..., HttpResponseBase],
    ) -> Callable[..., HttpResponseBase]:
        @wraps(view)
        def guarded(
            request: PageRequest, project: str, **path: Any
        ) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return go(
                    request, redirect_to_login(request.get_full_path())["Location"]
                )
            request.actors = staff_actors(request.user)
            actor = next(
                (actor for actor in request.actors if actor.project.name == project),
                None,
            )
            if actor is None:
                raise NotFound("There is no such project, or you are not on its staff.")
            request.actor = actor
            if not (
                actor.may_for_someone(needs) if or_on_test_users else actor.may(needs)
            ):
                raise actor.refusal(needs)
            if request.method not in methods:
                return HttpResponseNotAllowed(methods)
            if request.session.get("project") != actor.project.pk:
                request.session["project"] = actor.project.pk
            return view(request, **path)

        return guarded

    return decorate


def form_screen(needs: Permission, *, or_on_test_users: bool = False) -> Any:
    return screen(
        needs, or_on_test_users=or_on_test_users, methods=("GET", "HEAD", "POST")
    )


def action(needs: Permission, *, or_on_test_users: bool = False) -> Any:
    return screen(needs, or_on_test_users=or_on_test_users, methods=("POST",))


def link(request: PageRequest, screen_name: str, /, *args: Any, **query: Any) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return reverse(screen_name, args=[request.actor.project.name, *args], query=given)


def whole_number(values: QueryDict, name: str) -> int | None:
    """None if it is missing, or is no number that a row could have."""
    text = values.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def go(request: PageRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def one(rows: QuerySet[Row], what: str, **lookup: Any) -> Row:
    if row := rows.filter(**lookup).first():
        return row
    raise NotFound(
        f"There is no such {what} in this project. It may have been deleted."
    )


def page_of(
    request: PageRequest,
    rows: QuerySet[Any],
    order: Sequence[str] = ("-id",),
    size: int = PAGE_SIZE,
) -> Page:
    return paginate(rows, order, request.GET.get("cursor"), size)
