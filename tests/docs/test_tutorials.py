"""Follows the dashboard's tutorials step by step, and meets every label in bold."""

import re

import pytest
from django.core.management import CommandError, call_command

from tests.docs.manual import DOCS
from tests.docs.reader import Reader

pytestmark = pytest.mark.docs


def make_an_agent(reader):
    reader.choose("Agents")
    reader.choose("New agent")
    reader.type("travel-desk", under="Name")
    reader.choose("Create")
    reader.type("You help people plan trips. Be brief.", under="Prompt")
    reader.choose("Save and publish")


def send(reader, message):
    reader.type_into_box(message, name="Message")
    reader.choose("Send")


def tell_it_something(reader):
    reader.choose("Try in the playground")
    send(reader, "I live in Lisbon")
    reader.see("Learned")
    assert "I live in Lisbon" in reader.text_of("learned")
    reader.choose("New session, same user")
    send(reader, "I've just moved to Porto")
    assert "replaces I live in Lisbon" in reader.text_of("learned")
    reader.choose("New session, same user")
    send(reader, "Where do I live?")
    reader.see("Recalled")
    assert "Porto" in reader.text_of("turns")
    assert "Porto" in reader.text_of("recalled")


def ask_why_a_fact_was_left_out(reader):
    reader.choose("Why wasn't a fact used?")
    reader.type("Lisbon", under="A word from the fact that you expected")
    reader.choose("Test recall")
    reader.see("Superseded")
    assert "Superseded" in reader.text_of("findings")


def save_it_as_a_test(reader):
    reader.choose("Back to the playground")
    reader.choose("Save as a scenario")
    reader.type("A move replaces the old home", under="Name")
    reader.type("Lisbon", under="Must not recall")
    reader.choose("Save scenario")
    reader.choose("Run")
    reader.see("Passed")


def catch_a_bad_change(reader):
    reader.choose("Agents")
    reader.choose("travel-desk")
    reader.type("0", under="Recall limit")
    reader.choose("Save as a draft")
    reader.choose("Scenarios")
    reader.choose("Run all on newest drafts")
    reader.see("0 of 1 passed")
    reader.choose("A move replaces the old home")
    reader.see("was not recalled")


def do_the_same_in_ci(reader):
    command = re.search(r"`\./manage\.py (run_scenarios .*?)`", reader.tutorial)[1]
    with pytest.raises(CommandError, match="1 of 1 scenarios failed"):
        call_command(*command.split())


def test_a_product_team_tests_an_agent(signed_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader = Reader(signed_in("developer"), DOCS / "tutorials/test-an-agent.md")

    make_an_agent(reader)
    tell_it_something(reader)
    ask_why_a_fact_was_left_out(reader)
    save_it_as_a_test(reader)
    catch_a_bad_change(reader)
    do_the_same_in_ci(reader)

    assert (tmp_path / "results.xml").exists()
    assert reader.labels_in_bold <= reader.labels_met


def see_what_caused_the_reply(reader):
    reader.search("winter bike")
    reader.choose("Why this reply", beside="Order the 58")
    reader.see("What the agent remembered")
    reader.see("Learned from")
    assert "My frame size is 58" in reader.text_of("used")


def correct_the_fact(reader):
    reader.choose("Correct", beside="My frame size is 58")
    reader.type("My frame size is 52", under="Memory")
    reader.type("She mistyped it", under="Reason")
    reader.choose("Save correction")
    reader.see("The next reply uses the new text")
    reader.see("Revisions")
    reader.see("Replies that used it")
    reader.see("used the earlier text")


def tell_colleagues(reader):
    reader.choose("Order the")
    reader.choose("Hand to developers")
    advice = "It should confirm a size before an order"
    reader.type(advice, under="What should they look at?")
    reader.choose("Hand over")
    reader.see("Private notes")
    reader.type_into_box("Corrected her size to 52", name="New note")
    reader.choose("Add note")
    assert "Corrected her size to 52" in reader.text_of("notes")


def close_the_flag(reader):
    reader.choose("Review")
    reader.choose("Flags")
    reader.see("Was the agent wrong?")
    reader.choose("The reply was wrong")
    assert "Flags 0" in reader.text_of("main")


def export_her_data(reader):
    reader.search("maya@example.com")
    reader.choose("Export")
    reader.choose("Export as a page")
    assert "My frame size is 52" in reader.received
    assert "Corrected her size" not in reader.received


def test_support_handles_a_complaint(signed_in):
    tutorial = DOCS / "tutorials/handle-a-complaint.md"
    admin = Reader(signed_in("admin"), tutorial)
    admin.choose("Overview")
    admin.choose("Load sample data")
    reader = Reader(signed_in("support", project="sample"), tutorial)

    see_what_caused_the_reply(reader)
    correct_the_fact(reader)
    tell_colleagues(reader)
    close_the_flag(reader)
    export_her_data(reader)

    assert reader.labels_in_bold <= admin.labels_met | reader.labels_met
