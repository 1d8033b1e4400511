"""The playground's composer, when something comes between a message and its reply."""

import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from scripts.services import wait_for
from tests.browser.pages import (
    bubbles,
    click,
    expect_text,
    message_box,
    say,
    send,
    visit,
)
from tests.model_server import Answer, calls


@pytest.fixture
def page(connected_model, admin):
    visit(admin, "playground")
    return admin


@pytest.fixture
def gate():
    """Holds the model's answer back until it is set, or the test ends."""
    gate = threading.Event()
    yield gate
    gate.set()


def test_stop_keeps_a_tool_from_running(page, model_server, gate):
    model_server.will(replace(calls("remember", fact="I keep bees"), gate=gate), "Hi")
    send(page, "I keep bees")
    wait_for(lambda: model_server.requests, "the model")
    click(page, "Stop")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    gate.set()
    click(page, "Retry")
    expect(page.locator("#turns article[id]")).to_have_count(2)
    expect(page.locator("#memory")).to_contain_text("Empty so far")


def test_a_stopped_and_then_failed_reply_is_retried_in_place(page, model_server, gate):
    model_server.will(
        Answer("Once upon a time " * 50, gate=gate, delay=0.05),
        Answer("Nope", status=401),
        "The **end**",
    )
    message_box(page).fill("Tell me a story")
    click(page, "Send")
    expect(page.locator("#turns article.assistant .said")).to_have_text("Once")
    click(page, "Stop")
    gate.set()
    click(page, "Retry")
    expect_text(page, "refused the API key")
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    click(page, "Retry")
    expect(page.locator("#turns .said strong")).to_have_text("end")
    page.reload()
    expect(page.locator("#turns article")).to_have_count(2)


def test_a_second_tab_follows_a_reply_without_offering_a_retry(
    page, model_server, gate
):
    model_server.will(Answer("Once upon a time", gate=gate))
    send(page, "A story")
    expect(bubbles(page).last).to_have_text("Once")
    second = page.context.new_page()
    second.goto(page.url)
    expect_text(second, "A reply is being written")
    expect(second.get_by_role("button", name="Retry")).to_have_count(0)
    gate.set()
    expect(bubbles(second)).to_have_text(["A story", "Once upon a time"])


def test_a_double_click_on_send_does_not_stop_the_reply(page, model_server):
    model_server.will(Answer("Here it is", delay=0.2))
    message_box(page).fill("Hi")
    page.get_by_role("button", name="Send").dblclick(delay=50)
    expect(page.locator("#turns article[id] .said")).to_have_text(["Hi", "Here it is"])


def test_with_memory_off_the_chat_goes_on_past_a_failure(page, remote, model_server):
    remote.patch("agents/assistant", memory=False)
    page.reload()
    model_server.will("Hello", Answer("No", status=401), "Alice")
    send(page, "I am Alice")
    send(page, "Who am I?")
    expect_text(page, "refused the API key")
    expect(bubbles(page)).to_have_text(["I am Alice", "Hello"])
    click(page, "Send")
    expect(bubbles(page).last).to_have_text("Alice")
    said = [message["content"] for message in model_server.prompt[1:]]
    assert said == ["I am Alice", "Hello", "Who am I?"]


def expect_the_story_back_in_the_box(page):
    expect_text(page, "can't be reached")
    expect(bubbles(page)).to_have_count(0)
    expect(message_box(page)).to_have_value("A story")


def test_a_dead_server_leaves_no_bubble_and_keeps_the_text(hub, page):
    hub.kill()
    send(page, "A story")
    expect_the_story_back_in_the_box(page)


def test_a_server_that_dies_mid_reply_does_the_same(hub, page, model_server, gate):
    model_server.will(Answer("Once upon a time", gate=gate))
    send(page, "A story")
    expect(bubbles(page).last).to_have_text("Once")
    hub.kill()
    expect_the_story_back_in_the_box(page)


def test_an_unsaved_prompt_is_used_and_outlives_a_new_session(page, model_server):
    page.get_by_label("Prompt", exact=True).fill("Talk like a pirate.")
    click(page, "New session, same user")
    expect_text(page, "Not saved.")
    say(page, "Hi")
    assert model_server.prompt[0]["content"] == "Talk like a pirate."


def test_a_sign_out_keeps_the_message(page):
    page.context.clear_cookies(name="memoryhub-staff")
    send(page, "Still here?")
    expect(page.get_by_role("dialog", name="Sign in")).to_be_visible()
    expect(message_box(page)).to_have_value("Still here?")
