"""Adjusts the OpenAPI document."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

# For the paths whose id works on a fresh install, by method and path.
PATH_EXAMPLES = {
    "GET /api/v1/agents/{name}": "assistant",
    "PATCH /api/v1/agents/{name}": "assistant",
    "POST /api/v1/sessions/{session_id}/messages": "first-session",
}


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
        if example := PATH_EXAMPLES.get(f"{self.method} {self.path}"):
            for parameter in operation["parameters"]:
                if parameter["in"] == "path":
                    parameter["example"] = example
        return operation

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False


def versioned_routes_only(endpoints: list[Any]) -> list[Any]:
    """Each route once: without its final slash, and without the aliases."""
    return [
        route
        for route in endpoints
        if route[0].startswith("/api/v1/") and not route[0].endswith("/")
    ]
