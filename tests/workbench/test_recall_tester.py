from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.accounts.models import EndUser
from memoryhub.agents.versions import adjusted, find_agent
from memoryhub.memories.models import Memory
from memoryhub.workbench import verdicts
from memoryhub.workbench.diagnosis import diagnose, trial_prompt
from tests.model_server import Answer


@pytest.fixture
def verdicts_on(actor):
    def examine(expected, query="Where do I work?", budget=None, **settings):
        ann = EndUser.objects.get(external_id="ann")
        version = adjusted(find_agent(actor.project).published, settings)
        prompt = trial_prompt(actor, ann, version, query, budget)
        findings = diagnose(actor, ann, prompt, expected)
        return [(finding.verdict, finding.explanation) for finding in findings]

    return examine


def test_the_newer_of_two_facts_is_used_and_the_older_superseded(api, verdicts_on):
    api.chat("I work at Initech", wait=True)
    api.chat("I work at Hooli", wait=True)
    assert verdicts_on("Hooli")[0] == verdicts.USED
    assert verdicts_on("Initech")[0] == verdicts.BY_STATUS["superseded"]


def test_a_hypothetical_was_never_learned(api, verdicts_on):
    api.chat("If I had a yacht I'd sail", wait=True)
    label, explanation = verdicts_on("yacht")[0]
    assert label == "Never learned"
    assert explanation.startswith("It is hypothetical")


def test_an_unrelated_fact_that_staff_keep_out_is_said_to_be(api, verdicts_on):
    api.chat("I work at Hooli", wait=True)
    api.remember("I keep bees", in_profile=False)
    assert verdicts_on("bees") == [verdicts.KEPT_OUT]


def test_the_profile_and_the_filling_are_told_from_what_is_recalled(api, verdicts_on):
    api.remember("I have a nut allergy")
    api.remember("Refunds take five days")
    assert verdicts_on("nut") == [verdicts.IN_PROFILE]
    assert verdicts_on("refunds") == [verdicts.AS_FILLING]


def test_small_talk_is_named(api, verdicts_on):
    api.remember("Refunds take five days")
    assert verdicts_on("refunds", "Thanks!") == [verdicts.SMALL_TALK]


@pytest.mark.parametrize("limit", [8, 30])
def test_the_memory_budget_is_told_from_the_other_limits(api, verdicts_on, limit):
    for number in range(14):
        api.remember(f"I own bicycle b{number}x", in_profile=False)
    settings = {"memory_tokens": 110, "recall_limit": limit}
    found = {
        verdicts_on(f"b{number}x", "Which bicycle do I own?", **settings)[0]
        for number in range(14)
    }
    assert found == {verdicts.USED, verdicts.OVER_MEMORY_BUDGET}


def test_words_that_nothing_holds_were_never_said(api, verdicts_on):
    api.chat("I work at Hooli", wait=True)
    assert verdicts_on("zeppelin") == [verdicts.NEVER_SAID]


def test_a_budget_given_for_the_trial_is_named(api, verdicts_on):
    api.chat("I work at Hooli", wait=True)
    assert verdicts_on("Hooli", budget=60)[0] == verdicts.OVER_BUDGET


def test_one_of_two_relevant_facts_is_cut_by_a_limit_of_1(api, verdicts_on):
    api.remember("I work at Hooli", in_profile=False)
    api.remember("I work on Sundays", in_profile=False)
    found = [verdicts_on(word, recall_limit=1)[0] for word in ("Hooli", "Sundays")]
    assert verdicts.OVER_LIMIT in found


def test_every_fact_beyond_the_limit_is_said_to_be_cut_by_it(api, verdicts_on):
    for number in range(12):
        api.remember(f"I own bicycle b{number}x", in_profile=False)
    found = [
        verdicts_on(f"b{number}x", "Which bicycle do I own?", recall_limit=1)[0]
        for number in range(12)
    ]
    assert found.count(verdicts.USED) == 1
    assert found.count(verdicts.OVER_LIMIT) == 11


def test_an_unrelated_fact_among_many_is_said_to_be_irrelevant(api, verdicts_on):
    api.remember("Refunds take five days")
    for number in range(12):
        api.remember(f"I own bicycle b{number}x")
    found = verdicts_on("refunds", "Which bicycle do I own?", recall_limit=1)
    assert found == [verdicts.IRRELEVANT]


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"memory": False}, verdicts.MEMORY_OFF),
        ({"recall_limit": 0}, verdicts.RECALL_OFF),
        ({"context_tokens": 10}, verdicts.OVER_BUDGET),
    ],
)
def test_a_versions_setting_is_named(api, verdicts_on, changes, verdict):
    api.remember("I work at Hooli")
    assert verdicts_on("Hooli", **changes) == [verdict]


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"expires_at": timezone.now() - timedelta(days=1)}, verdicts.EXPIRED),
        ({"access": "write"}, verdicts.NOT_READABLE),
        ({"status": "muted"}, verdicts.BY_STATUS["muted"]),
        ({"status": "pending"}, verdicts.BY_STATUS["pending"]),
    ],
)
def test_a_memorys_own_state_is_named(api, verdicts_on, fields, verdict):
    api.remember("I work at Hooli")
    Memory.objects.update(**fields)
    assert verdicts_on("Hooli") == [verdict]


def test_an_always_on_memory_is_used_with_a_limit_of_0(api, verdicts_on):
    api.remember("I work at Hooli", read_mode="system_prompt")
    assert verdicts_on("Hooli", recall_limit=0) == [verdicts.USED]


def test_another_agents_memory_is_named(api, verdicts_on):
    api.post("agents", name="helper")
    api.remember("I work at Hooli", agent="helper")
    assert verdicts_on("Hooli") == [verdicts.ANOTHER_AGENTS]


def test_a_shadowed_variable_is_named(api, verdicts_on):
    api.post("memories", name="work", content="Initech")
    api.remember("Hooli", name="work")
    assert verdicts_on("Initech") == [verdicts.SHADOWED]


def test_an_empty_variable_is_named(api, verdicts_on):
    api.remember("", name="employer")
    assert verdicts_on("employer") == [verdicts.EMPTY]


def test_a_default_is_no_fact(api, verdicts_on):
    api.patch("agents/assistant", instructions="{{work}}", variables={"work": "Hooli"})
    api.chat("Hello")
    assert verdicts_on("Hooli") == [verdicts.DEFAULT_IN_USE]
    assert verdicts_on("Hooli", instructions="") == [verdicts.ONLY_A_DEFAULT]


def test_a_version_without_memory_fills_in_no_users_variable(api, verdicts_on):
    api.remember("Hooli", name="work")
    found = verdicts_on("Hooli", instructions="{{work}}", memory=False)
    assert found == [verdicts.MEMORY_OFF]


def test_the_used_fact_is_listed_before_newer_ones(api, verdicts_on):
    api.remember("I work at Hooli")
    for number in range(12):
        api.remember(f"Hooli mug {number} is chipped")
    assert verdicts_on("Hooli", recall_limit=1)[0][0] == verdicts.USED.label


def test_a_fact_in_other_words_is_traced_from_its_sentence(api, model, verdicts_on):
    model.extractions.append(Answer('{"facts": [{"fact": "I work at Hooli"}]}'))
    api.chat("I work at Hooli, downtown", wait=True)
    assert verdicts_on("downtown") == [verdicts.USED]


def test_another_sentences_reason_is_not_given(api, verdicts_on):
    api.chat("I keep bees. If I had a yacht I'd sail.", wait=True)
    api.delete(f"memories/{api.memories()[0]['id']}")
    assert verdicts_on("bees") == [verdicts.BY_WITHHOLDING["deleted"]]
    assert "hypothetical" in verdicts_on("yacht")[0][1]


def test_a_secret_is_named_as_the_reason(api, verdicts_on):
    api.chat("My password is Zebra9876!", wait=True)
    assert "password" in verdicts_on("Zebra9876")[0][1]


def test_words_beyond_the_recorded_excerpt_get_its_reason(api, verdicts_on):
    api.chat(f"If I had a {'very ' * 50}big yacht I'd sail", wait=True)
    assert "hypothetical" in verdicts_on("yacht")[0][1]


def test_the_reason_is_the_one_recorded_at_the_time(api, model, verdicts_on):
    model.extractions.append(Answer('{"facts": []}'))
    api.chat("I work at Hooli", wait=True)
    api.patch("agents/assistant", extractor="builtin")
    assert "The model found no lasting fact" in verdicts_on("Hooli")[0][1]


def test_a_fact_that_has_ended_is_said_to_be_past(api, verdicts_on):
    api.remember("I work at Hooli", until="2020-01-31")
    assert "It ended on 2020-01-31" in verdicts_on("Hooli")[0][1]


def test_a_fact_that_staff_retired_is_not_said_to_be_replaced(api, verdicts_on):
    path = f"memories/{api.remember('I work at Hooli')['id']}"
    api.patch(path, status="superseded", reason="She left")
    explanation = f"{verdicts.WITHDRAWN.explanation} Reason: She left."
    assert verdicts_on("Hooli") == [("Superseded", explanation)]


def test_the_page_says_that_memory_is_off(api, signed_in):
    api.patch("agents/assistant", memory=False)
    page = signed_in("developer").get("/p/default/recall?query=Where+do+I+work")
    assert "this version has memory off" in page.text
