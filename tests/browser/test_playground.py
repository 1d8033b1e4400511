import re
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from memoryhub.accounts.reserved_ids import reserved_id
from tests.browser.conftest import click, open_menu, say
from tests.model_server import Answer

pytestmark = pytest.mark.browser


def test_a_name_outlives_a_restart_on_each_backend_and_staff_can_change_it(
    hub, admin, redis
):
    def restart():
        hub.stop()
        hub.start()

    hub.environment["REDIS_URL"] = redis.url
    restart()
    click(admin, "Open the playground")
    addresses = []
    for backend in ("database", "redis", "memory"):
        click(admin, "New test user")
        admin.get_by_label("Id", exact=True).fill(f"on-{backend}")
        click(admin, "Create", within="dialog")
        expect(admin.get_by_text(f"As on-{backend}")).to_be_visible()
        with admin.expect_navigation():
            admin.get_by_label("History backend").select_option(backend)
        say(admin, "My name is Alice")
        expect(admin.locator("#learned")).to_contain_text("My name is Alice")
        expect(admin.locator("#inspector")).to_contain_text(
            re.compile(rf"History from\s*{backend}")
        )
        addresses.append(admin.url)
    restart()
    for address in addresses:
        admin.goto(address)
        expect(admin.locator("#turns")).to_contain_text("My name is Alice")
        click(admin, "New session, same user")
        expect(
            admin.get_by_text("A new session, with an empty history")
        ).to_be_visible()
        expect(say(admin, "What's my name?")).to_contain_text("Alice")
        expect(admin.locator("#recalled")).to_contain_text("My name is Alice")

    playground = admin.url
    memories = f"/p/default/memories?user={reserved_id('on-memory')}"
    admin.goto(memories)
    click(admin, "Edit", exact=True)
    admin.get_by_label("Memory", exact=True).fill("My name is Beatrix")
    click(admin, "Save")
    expect(admin.get_by_role("link", name="My name is Beatrix")).to_be_visible()
    admin.goto(playground)
    expect(say(admin, "What's my name?")).to_contain_text("“My name is Beatrix”.")
    admin.goto(memories)
    click(admin, "Delete", exact=True)
    click(admin, "Delete", within="dialog")
    expect(admin.get_by_text("Nothing matches")).to_be_visible()
    admin.goto(playground)
    expect(say(admin, "What's my name?")).to_contain_text("I don't remember")


def test_a_connected_model_streams_stops_fails_and_retries(admin, model_server):
    admin.goto("/p/default/settings/models")
    click(admin, "Ollama")
    admin.get_by_label("Address").fill(model_server.url)
    admin.get_by_label("Model", exact=True).fill("scripted")
    admin.get_by_label("Use it for every agent").check()
    click(admin, "Save", within="dialog")
    click(admin, "Test", exact=True)
    expect(admin.get_by_text("It works")).to_be_visible()

    gate = threading.Event()
    model_server.will(
        Answer("Once upon a time " * 50, gate=gate, delay=0.05),
        Answer("Nope", status=401),
        "The **end**",
    )
    click(admin, "Playground")
    admin.get_by_label("Message", exact=True).fill("Tell me a story")
    click(admin, "Send")
    expect(admin.locator("#turns article.assistant .said")).to_have_text("Once")
    click(admin, "Stop")
    gate.set()
    click(admin, "Retry")
    expect(admin.get_by_text("refused the API key")).to_be_visible()
    expect(admin.get_by_role("button", name="Send")).to_be_visible()
    click(admin, "Retry")
    expect(admin.locator("#turns .said strong")).to_have_text("end")
    admin.reload()
    expect(admin.locator("#turns article")).to_have_count(2)


def test_the_copied_requests_run(hub, admin):
    admin.goto("/p/default/settings")
    admin.get_by_label("Name").fill("my app")
    click(admin, "Create key")
    environment = hub.environment | {
        "MEMORYHUB_API_KEY": admin.locator("#new-key pre").inner_text()
    }
    assert "Alice" in subprocess.check_output(
        admin.locator("#first-request pre").inner_text(), shell=True, text=True
    )
    click(admin, "Playground")
    say(admin, 'I\'m "quoted" $HOME and I keep bees')
    curl, python = (
        snippet.text_content()
        for snippet in admin.locator("#inspector .snippet pre").all()
    )
    assert "bees" in subprocess.check_output(
        curl, shell=True, text=True, env=environment
    )
    assert "bees" in subprocess.check_output(
        [hub.program[0], "-c", python], text=True, env=environment
    )


def test_a_developer_takes_a_handed_over_reply_to_a_published_fix(hub, remote, invite):
    for said in ("I work at Initech", "I work at Hooli", "My frame size is 58"):
        remote.chat(said)
    wrong = remote.chat("What is my frame size?")
    support, page = invite("Support", "sam"), invite("Developer", "dev")
    support.goto(f"/p/default/messages/{wrong['message_id']}/why")
    click(support, "Hand to developers")
    support.get_by_label("What should they look at?").fill("Wrong size")
    click(support, "Hand over", within="dialog")
    expect(support.get_by_text("Handed over.")).to_be_visible()
    before = remote.all("sessions?user_id=ann"), remote.memories(status="all")

    # Memory works within three clicks.
    click(page, "My name is Alice and I live in Lisbon")
    click(page, "See if it remembers")
    click(page, "What's my name?")
    expect(page.locator("#turns article.assistant[id]")).to_contain_text("Alice")
    own_session = page.url

    click(page, "Wrong size")
    expect(page.locator("#recalled")).to_contain_text("My frame size is 58")
    click(page, "Why wasn't a fact used?")
    page.get_by_label("A word from the fact").fill("Initech")
    click(page, "Test recall")
    expect(page.locator("#findings")).to_contain_text("Superseded")

    click(page, "Back to the playground")
    with page.expect_navigation():
        page.get_by_label("History backend").select_option("memory")
    page.get_by_label("Prompt", exact=True).fill(
        "Always confirm sizes with the customer."
    )
    click(page, "Save as a draft")
    expect(page.get_by_label("Version")).to_have_value("2")
    assert remote.get("agents/assistant")["version"] == 1
    open_menu(page, "More actions")
    click(page, "Compare these turns")
    click(page, "Run both")
    expect(page.locator(".result")).to_contain_text(
        ["database history", "memory history"]
    )
    expect(page.locator(".result").last).to_contain_text(
        re.compile(r"\d+ ms.*My frame size is 58.*Instructions \d+", re.S)
    )
    expect(page.get_by_text("the prompt can't change the reply")).to_be_visible()

    page.goto(own_session)
    open_menu(page, "More actions")
    click(page, "Save as a scenario")
    expect(page.get_by_label("In a new session")).to_be_checked()
    page.get_by_label("Name", exact=True).fill("Remembers a name")
    page.get_by_label("Reply contains").last.fill("Alice")
    click(page, "Save scenario")
    click(page, "Run", exact=True)
    expect(page.get_by_text("Passed on version 2")).to_be_visible()
    click(page, "assistant", exact=True)
    expect(page.locator("#differences ins").first).to_be_visible()
    click(page, "Publish", exact=True)
    expect(page.get_by_text("Version 2 is published")).to_be_visible()
    assert remote.get("agents/assistant")["backend"] == "memory"
    click(page, "Roll back")
    expect(page.get_by_text("Rolled back to version 1")).to_be_visible()
    assert "PASS  Remembers a name (assistant v1)" in hub.run("run_scenarios").stdout
    assert (remote.all("sessions?user_id=ann"), remote.memories(status="all")) == before
