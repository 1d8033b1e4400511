"""What every route shares: the caller, checked input, paging and its OpenAPI entry."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import OpenApiExample, OpenApiResponse, extend_schema
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.api.authentication import Credential
from memoryhub.api.bodies import read_json
from memoryhub.api.errors import Error
from memoryhub.api.fields import Items, Shape
from memoryhub.core.errors import Invalid
from memoryhub.core.paging import paginate
from memoryhub.core.warnings import collected
from memoryhub.text.repair import repair

PAGE_SIZE = 100


class AlwaysJson(BaseContentNegotiation):
    """`Accept: text/event-stream` must not be a 406."""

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
    request: Request
    credential: Credential
    raw: dict[str, Any]
    data: dict[str, Any]
    query: dict[str, Any]
    status: int

    @property
    def actor(self) -> Actor:
        return self.credential.actor

    def page(
        self, rows: QuerySet[Any], order: Sequence[str], show: Callable[[Any], Any]
    ) -> dict[str, Any]:
        page = paginate(
            rows, order, self.query.get("cursor"), self.query.get("limit", PAGE_SIZE)
        )
        link = None
        if page.next_cursor:
            query = urlencode(
                dict(self.request.GET.lists()) | {"cursor": page.next_cursor},
                doseq=True,
            )
            link = f"{self.request.build_absolute_uri().partition('?')[0]}?{query}"
            if settings.MEMORYHUB_URL.startswith("https:"):
                link = link.replace("http://", "https://", 1)
        return {"results": [show(row) for row in page.rows], "next": link}


def _query_values(request: Request, shape: type[Shape]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, given in repair(dict(request.GET.lists())).items():
        if isinstance(shape._declared_fields.get(name), Items):
            values[name] = [item for value in given for item in value.split(",")]
        elif len(given) > 1:
            raise Invalid(f"{name} is given more than once.", field=name)
        else:
            values[name] = given[0]
    return values


def list_of(item: Any, *, paged: bool = True) -> dict[str, Any]:
    properties = {"results": {"type": "array", "items": resolve_type_hint(item)}}
    if paged:
        properties["next"] = {"type": "string", "nullable": True}
    return {"type": "object", "properties": properties, "required": list(properties)}


def operation(
    summary: str,
    *,
    needs: Permission,
    body: type[Shape] | None = None,
    query: type[Shape] = Shape,
    returns: Any = None,
    statuses: Sequence[int] = (200,),
    media_types: Iterable[str] = ("application/json",),
    for_tokens: bool = False,
) -> Callable[[Callable[..., Any]], Any]:
    """Makes a view of a handler.

    The handler takes a `Call`, and returns JSON, a response, or None for 204.
    """
    shown = returns
    if returns is not None and not isinstance(returns, dict):
        shown = resolve_type_hint(returns)
    examples = []
    if body is not None:
        examples.append(OpenApiExample("Example", body.example, request_only=True))
    responses: dict[Any, Any] = {
        status if shown is None else (status, media_type): OpenApiResponse(
            shown, "Done"
        )
        for status in statuses
        for media_type in media_types
    }
    responses["default"] = OpenApiResponse(resolve_type_hint(Error), "An error")

    def decorate(handler: Callable[..., Any]) -> Any:
        @wraps(handler)
        def view(self: Endpoint, request: Request, **path: str) -> HttpResponseBase:
            credential = request.auth
            assert isinstance(credential, Credential)
            actor = credential.actor
            actor.require(needs, actor.only_user if for_tokens else None)
            filters = query.read(_query_values(request, query), what="filter")
            raw = {}
            if request.method not in ("GET", "HEAD"):
                raw = read_json(request._request)
            data = (body or Shape).read(
                raw, what="field", null_is_absent=request.method != "PATCH"
            )
            call = Call(request, credential, raw, data, filters, statuses[0])
            result = handler(self, call, **repair(path))
            if isinstance(result, HttpResponseBase):
                return result
            warnings = collected()
            if result is not None and (warnings or request.method != "GET"):
                result = {**result, "warnings": warnings}
            return Response(result, status=call.status)

        parameters = [] if query is Shape else [query]
        return extend_schema(
            summary=summary,
            examples=examples,
            request=body,
            parameters=parameters,
            responses=responses,
        )(view)

    return decorate
