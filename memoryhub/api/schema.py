"""Describes the routes in the OpenAPI document.

Only this module uses undocumented parts of drf-spectacular: `resolve_type_hint` and
`_is_list_view`. `tests/api/test_schema.py` checks what each is there for.
"""

from collections.abc import Iterable, Sequence
from typing import Any, is_typeddict

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import OpenApiExample, OpenApiResponse, extend_schema

from memoryhub.api.shape import Shape

# For the paths whose id works on a fresh install, by method and path.
PATH_EXAMPLES = {
    "GET /api/v1/agents/{name}": "assistant",
    "PATCH /api/v1/agents/{name}": "assistant",
    "POST /api/v1/sessions/{session_id}/messages": "first-session",
    "POST /api/v1/sessions/{session_id}/items": "first-session",
    "POST /api/v1/sessions/{session_id}/items/pop": "first-session",
    "POST /api/v1/sessions/{session_id}/items/recall": "first-session",
}
# Other protocols' routes that the document describes too.
OTHER_PATHS = ("/v1/responses", "/api/chat")


def list_of(item: Any, *, paged: bool = True) -> dict[str, Any]:
    """The schema of a response whose `results` are of this `TypedDict`."""
    properties = {"results": {"type": "array", "items": resolve_type_hint(item)}}
    if paged:
        properties["next"] = {"type": "string", "nullable": True}
    return {"type": "object", "properties": properties, "required": list(properties)}


def documented(
    summary: str,
    *,
    body: type[Shape] | None,
    query: type[Shape] | None,
    returns: Any,
    statuses: Sequence[int],
    media_types: Iterable[str],
    error: Any,
) -> Any:
    """Returns the decorator that gives a view its entry in the document."""
    if is_typeddict(returns):
        returns = resolve_type_hint(returns)
    responses: dict[Any, OpenApiResponse] = {}
    for status in statuses:
        if returns is None:
            responses[status] = OpenApiResponse(None, "Done")
            continue
        for media_type in media_types:
            responses[status, media_type] = OpenApiResponse(returns, "Done")
    responses["default"] = OpenApiResponse(resolve_type_hint(error), "An error")
    examples = []
    if body:
        examples.append(OpenApiExample("Example", body.example, request_only=True))
    parameters = []
    if query:
        parameters.append(query)
    return extend_schema(
        summary=summary,
        examples=examples,
        request=body,
        parameters=parameters,
        responses=responses,
    )


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "memoryhub.api.authentication.KeyAuthentication"
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Schema(AutoSchema):
    def get_operation_id(self) -> str:
        summary = (self.get_summary() or "").lower()
        return summary.replace("'", "").replace(",", "").replace(" ", "_")

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation: Any = super().get_operation(*args, **kwargs)
        example = PATH_EXAMPLES.get(f"{self.method} {self.path}")
        if example:
            for parameter in operation["parameters"]:
                if parameter["in"] == "path":
                    parameter["example"] = example
        return operation

    def _is_list_view(self, serializer: Any = None) -> bool:
        """Stops the guess that a GET on a path with no final id returns an array."""
        return False


def versioned_routes_only(endpoints: list[Any]) -> list[Any]:
    """Keeps each route once: without its final slash."""
    return [
        (path, *rest)
        for path, *rest in endpoints
        if path in OTHER_PATHS
        or (path.startswith("/api/v1/") and not path.endswith("/"))
    ]
