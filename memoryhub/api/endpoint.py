"""What every route shares: the caller, checked input, paging and its OpenAPI entry.

The docstring of an endpoint or a handler is shown in the OpenAPI document.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponseBase
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.api.authentication import Credential
from memoryhub.api.bodies import read_json
from memoryhub.api.errors import Error
from memoryhub.api.schema import documented
from memoryhub.api.shape import Shape, read_body, read_query
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.core.querying.paging import paginate
from memoryhub.core.warnings import collected
from memoryhub.text.repair import repair

PAGE_SIZE = 100


class AlwaysJson(BaseContentNegotiation):
    """Ignores `Accept`, so that asking for an event stream is no 406."""

    def select_renderer(
        self, request: Request, renderers: Any, format_suffix: Any = None
    ) -> Any:
        return renderers[0], renderers[0].media_type


class Endpoint(APIView):
    content_negotiation_class = AlwaysJson
    permission_classes = ()
    metadata_class = None


@dataclass
class Call:
    """One request, as its handler sees it."""

    request: Request
    credential: Credential
    # The body as it was sent.
    raw: dict[str, Any]
    # The checked values of the body, and of the query string.
    data: dict[str, Any]
    query: dict[str, Any]
    # The response's status, which the handler may change.
    status: int

    @property
    def actor(self) -> Actor:
        return self.credential.actor

    def page(
        self,
        rows: QuerySet[Any],
        order: Sequence[str],
        show: Callable[[Any], Any],
        shorten: Callable[[list[Any]], list[Any]] = list,
    ) -> dict[str, Any]:
        """Returns the page of rows that the query asks for, and a link to the next."""
        size = self.query.get("limit", PAGE_SIZE)
        page = paginate(rows, order, self.query.get("cursor"), size, shorten)
        link = None
        if page.next_cursor:
            link = self._link_to(page.next_cursor)
        return {"results": [show(row) for row in page.rows], "next": link}

    def near_page(self, rows: Narrowed[Any], order: Sequence[str]) -> QuerySet[Any]:
        """The rows, in the form that gives `page` its answer soonest."""
        size = self.query.get("limit", PAGE_SIZE)
        return rows.for_page(order, self.query.get("cursor"), size)

    def _link_to(self, cursor: str) -> str:
        query = self.request.query_params.copy()
        query["cursor"] = cursor
        address, _, _ = self.request.build_absolute_uri().partition("?")
        if settings.MEMORYHUB_URL.startswith("https:"):
            address = address.replace("http://", "https://", 1)
        return f"{address}?{query.urlencode()}"


def authorize(
    request: Request, needs: Permission, *, for_tokens: bool = False
) -> Credential:
    """Returns the request's credential, if it has the permission."""
    credential = request.auth
    assert isinstance(credential, Credential)
    if for_tokens:
        credential.actor.require(needs, credential.actor.only_user)
    else:
        credential.actor.require(needs)
    return credential


def _response(call: Call, result: Any) -> HttpResponseBase:
    if isinstance(result, HttpResponseBase):
        return result
    warnings = collected()
    if result is not None and (warnings or call.request.method != "GET"):
        result = {**result, "warnings": warnings}
    return Response(result, status=call.status)


def operation(
    summary: str,
    *,
    needs: Permission,
    body: type[Shape] | None = None,
    query: type[Shape] | None = None,
    returns: Any = None,
    statuses: Sequence[int] = (200,),
    media_types: Iterable[str] = ("application/json",),
    for_tokens: bool = False,
    error: Any = Error,
) -> Callable[[Callable[..., Any]], Any]:
    """Makes a view of a handler.

    The handler takes a `Call`, and returns JSON, a response, or None for 204.
    `returns` is a `TypedDict` or a schema. The first of `statuses` is the default.
    Browser tokens are refused unless `for_tokens` is set. `error` is the `TypedDict`
    of a protocol that has errors of its own.
    """
    document = documented(
        summary,
        body=body,
        query=query,
        returns=returns,
        statuses=statuses,
        media_types=media_types,
        error=error,
    )

    def read_call(request: Request) -> Call:
        credential = authorize(request, needs, for_tokens=for_tokens)
        parameters = repair(dict(request.query_params.lists()))
        filters = read_query(query or Shape, parameters)
        raw = {}
        if request.method not in ("GET", "HEAD"):
            raw = read_json(request)
        shape = (body or Shape).fitting(raw)
        data = read_body(shape, raw, null_is_absent=request.method != "PATCH")
        return Call(request, credential, raw, data, filters, statuses[0])

    def decorate(handler: Callable[..., Any]) -> Any:
        @wraps(handler)
        def view(self: Endpoint, request: Request, **path: str) -> HttpResponseBase:
            call = read_call(request)
            return _response(call, handler(self, call, **repair(path)))

        return document(view)

    return decorate
