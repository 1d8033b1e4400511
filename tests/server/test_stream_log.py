"""A stream's status line says 200 early. The log and metrics say how it ended."""

import pytest
from django.db import OperationalError
from django.http import StreamingHttpResponse
from prometheus_client import REGISTRY

from memoryhub.api.resources import exports
from tests.clients import content_of, user
from tests.model_server import Answer

ROUTES = {
    "/api/v1/chat": {"message": "Hi"},
    "/v1/chat/completions": {"model": "assistant", "messages": [user("Hi")]},
}


def count(route, status):
    labels = {"method": "POST", "route": route, "status": status}
    return REGISTRY.get_sample_value("memoryhub_request_seconds_count", labels) or 0


def counts(route):
    return [count(route, "200"), count(route, "502")]


@pytest.mark.parametrize("route", ROUTES)
def test_a_failed_stream_is_logged_and_counted_as_failed(api, model, caplog, route):
    successes, failures = counts(route)
    model.will(Answer("Half a rep", cut_short=True))
    content_of(api.raw("POST", route, {**ROUTES[route], "stream": True}))
    assert counts(route) == [successes, failures + 1]
    assert f"POST {route} 502" in caplog.text


@pytest.mark.parametrize("route", ROUTES)
def test_a_whole_stream_after_a_failed_one_is_a_success(api, model, route):
    successes, failures = counts(route)
    model.will(Answer("Half a rep", cut_short=True), "Whole")
    for _ in range(2):
        content_of(api.raw("POST", route, {**ROUTES[route], "stream": True}))
    assert counts(route) == [successes + 1, failures + 1]


def test_a_download_that_breaks_off_is_logged_as_failed(api, caplog, monkeypatch):
    def pieces():
        yield "{"
        raise OperationalError

    monkeypatch.setattr(exports, "download", lambda *_: StreamingHttpResponse(pieces()))
    with pytest.raises(OperationalError):
        content_of(api.raw("GET", "export"))
    assert "GET /api/v1/export 503" in caplog.text
