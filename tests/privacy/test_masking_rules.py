import pytest

from memoryhub.accounts.models import Project
from memoryhub.privacy import masking_rules
from tests.clients import content_of
from tests.dashboard.pages import form_in

PAGE = "/p/default/privacy/masking"
SAID = "Please write to ann@example.com about it"


@pytest.fixture
def previewed(api, signed_in):
    api.post("users", user_id="ann", email="ann@example.com")
    api.chat(SAID, session_id="s")
    admin = signed_in("admin")
    return form_in(admin.get(PAGE), "version").send(rules=["emails"])


def test_a_preview_shows_examples_before_and_after(previewed):
    assert previewed.context["preview"].examples == {
        SAID: "Please write to [e-mail address] about it"
    }


def test_a_preview_changes_nothing(api, previewed):
    assert api.said("s")[0] == SAID
    assert Project.objects.get().masking_rules == []


def test_masking_for_good_turns_the_rule_on(previewed):
    form_in(previewed, "version").send(apply="rules emails")
    assert Project.objects.get().masking_rules == ["emails"]


def test_masking_for_good_leaves_the_address_only_in_the_profile(api, previewed):
    form_in(previewed, "version").send(apply="rules emails")
    assert content_of(api.raw("GET", "export")).count("ann@example.com") == 1
    assert api.all("users?email=ann@example.com")[0]["user_id"] == "ann"


def test_rules_that_were_not_previewed_are_previewed_first(api, previewed):
    form_in(previewed, "version").send(apply="rules emails", rules=["emails", "cards"])
    assert api.said("s")[0] == SAID


def test_masking_changes_what_the_preview_counted(api, actor):
    api.chat("My email is ann@example.com", session_id="s")
    api.chat("What is my email?")
    counted = masking_rules.preview(actor, ["emails"]).counts
    assert counted.keys() >= {"messages", "memories", "prompts"}
    assert masking_rules.mask_stored_data(actor, ["emails"]) == counted
    assert masking_rules.preview(actor, ["emails"]).counts == {}


def test_a_prompt_counts_once_however_many_of_its_parts_change(api, actor):
    api.chat("My email is ann@example.com", session_id="s")
    api.chat("What is my email?", session_id="s")
    assert masking_rules.preview(actor, ["emails"]).counts["prompts"] == 2


def test_the_audit_log_has_the_rules_once_and_then_the_counts(api, previewed):
    form_in(previewed, "version").send(apply="rules emails")
    entries = [row for row in api.all("audit") if row["action"].startswith("masking")]
    assert [entry["action"] for entry in entries] == [
        "masking.complete",
        "masking.apply",
        "masking.set",
        "masking.preview",
    ]
    assert entries[0]["details"]["messages"] == 1
