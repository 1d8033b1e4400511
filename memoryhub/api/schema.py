"""Adjusts the OpenAPI document."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "memoryhub.api.authentication.KeyAuthentication"
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Schema(AutoSchema):
    def get_operation_id(self) -> str:
        return (
            (self.get_summary() or "")
            .lower()
            .replace("'", "")
            .replace(",", "")
            .replace(" ", "_")
        )

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False


def versioned_routes_only(endpoints: list[Any]) -> list[Any]:
    """Each route once: without its final slash, and without the aliases."""
    return [
        route
        for route in endpoints
        if route[0].startswith("/api/v1/") and not route[0].endswith("/")
    ]
