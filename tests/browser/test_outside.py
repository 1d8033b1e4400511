"""Pages besides the dashboard: the API reference, and an app on another origin."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from scripts.services import ROOT


@pytest.fixture
def app_origin():
    handler = partial(SimpleHTTPRequestHandler, directory=ROOT / "docs/examples")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def hub(new_hub, app_origin):
    return new_hub(MEMORYHUB_CORS_ORIGINS=app_origin)


def test_the_example_chat_survives_a_refresh(hub, remote, new_page, app_origin):
    page = new_page()
    token = remote.post("tokens", user_id="ann")["token"]
    page.goto(f"{app_origin}/browser-chat.html#token={token}&server={hub.url}")
    page.get_by_label("Message").fill("My name is Alice")
    page.keyboard.press("Enter")
    expect(page.locator(".assistant")).to_contain_text("Noted")
    page.reload()
    expect(page.locator("#log p")).to_have_count(2)
    elsewhere = remote.raw("GET", "agents", Origin="https://elsewhere.example")
    assert "access-control-allow-origin" not in elsewhere.headers


def test_the_api_reference_needs_no_other_host(new_page):
    page = new_page()
    page.goto("/api/docs")
    expect(page.get_by_text("Append messages")).to_be_visible()
