"""What every screen shares: who is looking, at which project, and paging."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar
from urllib.parse import SplitResult, urlsplit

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
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from memoryhub.accounts.actors import Actor, Permission, staff_actors
from memoryhub.core.errors import NotFound
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.core.querying.paging import Page, paginate

Row = TypeVar("Row", bound=Model)
View = Callable[..., HttpResponseBase]
PAGE_SIZE = 50


class PageRequest(HttpRequest):
    """A request as a view gets it, after the middleware and `screen`."""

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
) -> Callable[[View], View]:
    """Admits staff who have the permission in the project that the address names.

    With `or_on_test_users` a developer gets in too, and the functions behind the
    screen confine them to test users.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(
            request: PageRequest, project: str, **path: Any
        ) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return to_sign_in(request, is_page="GET" in methods)
            request.actors = staff_actors(request.user)
            actor = _actor_in(project, request.actors)
            request.actor = actor
            if or_on_test_users:
                is_allowed = actor.may_for_someone(needs)
            else:
                is_allowed = actor.may(needs)
            if not is_allowed:
                raise actor.refusal(needs)
            if request.method not in methods:
                return HttpResponseNotAllowed(methods)
            if request.session.get("project") != actor.project.pk:
                request.session["project"] = actor.project.pk
            return view(request, **path)

        return guarded

    return decorate


def _actor_in(project: str, actors: list[Actor]) -> Actor:
    for actor in actors:
        if actor.project.name == project:
            return actor
    raise NotFound("There is no such project, or you are not on its staff.")


def sending_page(request: HttpRequest) -> SplitResult:
    """The path and query of the page that made the request. Empty if unknown."""
    address = request.headers.get("HX-Current-URL") or request.headers.get("Referer")
    if not url_has_allowed_host_and_scheme(address, request.get_host()):
        address = ""
    return urlsplit(address or "")._replace(scheme="", netloc="", fragment="")


def to_sign_in(request: PageRequest, *, is_page: bool = False) -> HttpResponse:
    """Leads to signing in, and from there to a whole page, never to a part of one."""
    if is_page and not request.htmx:
        way_back = request.get_full_path()
    else:
        way_back = sending_page(request).geturl() or reverse("home")
    return go(request, redirect_to_login(way_back)["Location"])


def form_screen(needs: Permission, *, or_on_test_users: bool = False) -> Any:
    """Like `screen`, for a view that shows a form and also takes it."""
    return screen(
        needs, or_on_test_users=or_on_test_users, methods=("GET", "HEAD", "POST")
    )


def action(needs: Permission, *, or_on_test_users: bool = False) -> Any:
    """Like `screen`, for a view that only takes a POST."""
    return screen(needs, or_on_test_users=or_on_test_users, methods=("POST",))


def link(request: PageRequest, screen_name: str, /, *args: Any, **query: Any) -> str:
    """A screen's address in the current project. Empty query values are left out."""
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return reverse(screen_name, args=[request.actor.project.name, *args], query=given)


def whole_number(values: QueryDict, name: str) -> int | None:
    """The number under this name. None if it is missing, malformed or too large."""
    text = values.get(name, "")
    if text.isdecimal() and len(text) < 10:
        return int(text)
    return None


def go(request: PageRequest, url: str) -> HttpResponse:
    """Sends the whole page to an address, even if htmx made the request."""
    if request.htmx:
        return HttpResponseClientRedirect(url)
    return redirect(url)


def one(rows: QuerySet[Row], what: str, **lookup: Any) -> Row:
    """The row that matches, or else a `NotFound` that calls it a `what`."""
    row = rows.filter(**lookup).first()
    if row:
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
    """The page of rows at the request's cursor."""
    return paginate(rows, order, request.GET.get("cursor"), size)


def narrowed_page(
    request: PageRequest,
    found: Narrowed[Any],
    *related: str,
    order: Sequence[str] = ("-id",),
    size: int = PAGE_SIZE,
) -> Page:
    """Like `page_of`, for a list that may be very long. It also fetches `related`."""
    rows = found.for_page(order, request.GET.get("cursor"), size)
    if related:
        rows = rows.select_related(*related)
    return page_of(request, rows, order, size)
