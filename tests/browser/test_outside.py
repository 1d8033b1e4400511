"""Pages besides the dashboard: the API reference, and an app on another origin."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from scripts.services import ROOT
from tests.browser.pages import expect_text
from tests.clients import Api


@pytest.fixture(scope="module")
def app_origin():
    handler = partial(SimpleHTTPRequestHandler, directory=ROOT / "docs/examples")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def open_api(new_module_hub, app_origin):
    """A client for a server that lets the app's pages call it."""
    hub = new_module_hub(MEMORYHUB_CORS_ORIGINS=app_origin)
    return Api(hub.new_key(), hub.url)


def test_the_example_chat_survives_a_refresh(open_api, new_page, app_origin):
    page = new_page()
    token = open_api.post("tokens", user_id="ann")["token"]
    page.goto(f"{app_origin}/browser-chat.html#token={token}&server={open_api.url}")
    page.get_by_label("Message").fill("My name is Alice")
    page.keyboard.press("Enter")
    expect(page.locator(".assistant")).to_contain_text("Noted")
    page.reload()
    expect(page.locator("#log p")).to_have_count(2)


def test_another_origin_is_not_let_in(open_api):
    response = open_api.raw("GET", "agents", Origin="https://elsewhere.example")
    assert "access-control-allow-origin" not in response.headers


def test_the_api_reference_needs_no_other_host(new_page):
    page = new_page()
    page.goto("/api/docs")
    expect_text(page, "Append messages")
