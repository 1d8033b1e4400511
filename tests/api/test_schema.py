"""The OpenAPI document."""

import pytest
from django.test import Client

from memoryhub.api.schema import OTHER_PATHS
from tests.api.test_conventions import CALLS


@pytest.fixture(scope="module")
def paths():
    return Client().get("/api/schema?format=json").json()["paths"]


def schema_of(operation, status):
    return operation["responses"][status]["content"]["application/json"]["schema"]


def test_every_versioned_route_is_listed(paths):
    listed = sum(len(methods) for methods in paths.values())
    assert listed == sum("api/v1" in call for call in CALLS) + len(OTHER_PATHS)


def test_a_list_is_an_object_that_holds_typed_results(paths):
    page = schema_of(paths["/api/v1/users"]["get"], "200")
    assert page["type"] == "object"
    user = page["properties"]["results"]["items"]
    assert user["properties"]["user_id"] == {"type": "string"}


def test_errors_are_described(paths):
    error = schema_of(paths["/api/v1/chat"]["post"], "default")["properties"]["error"]
    assert set(error["properties"]) == {"code", "message", "field"}
