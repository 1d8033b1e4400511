"""An agent's `remember`, which only a model can obey."""

import json

import pytest
from django.core.management import call_command

from memoryhub import Agent
from memoryhub.agents import versions
from tests.dashboard.pages import form_in
from tests.learning.scripted import extracts, found, reasons, shown
from tests.model_server import Answer

AGENT = "agents/assistant"
POLICY = "keep sizes; never health"


@pytest.fixture
def steered(api):
    return api.patch(AGENT, remember=POLICY)


def test_it_reaches_the_extraction_and_the_tools(api, model, steered):
    api.chat("Hello", wait=True)
    assert POLICY in shown(model)
    assert POLICY in model.requests[-1]["tools"][0]["function"]["description"]


def test_a_request_to_remember_is_left_to_the_model(api, model, steered):
    api.chat("Remember that I have asthma", wait=True)
    assert api.facts(status="all") == []


def test_a_failed_model_is_not_replaced_by_the_built_in_extractor(api, model, steered):
    model.extractions.append(Answer("No JSON here"))
    answer = api.chat("I have asthma", wait=True, debug=True)
    assert (api.facts(status="all"), reasons(answer)) == ([], ["model_failed_unread"])


@pytest.mark.parametrize("said", ["I have asthma", "Remember that I have asthma"])
def test_without_a_model_nothing_is_learned_and_chat_says_why(api, steered, said):
    answer = api.chat(said, wait=True, debug=True)
    assert (api.facts(status="all"), reasons(answer)) == ([], ["needs_model"])
    assert answer["warnings"] == [versions.REMEMBER_WITHOUT_MODEL]


def test_an_order_to_forget_still_works_without_a_model(api, steered):
    api.remember("I live in Oslo")
    api.chat("Forget where I live")
    assert api.facts() == []


def test_what_was_left_unread_is_relearned_with_a_model(api, steered, request):
    api.chat("size 8 in shoes")
    model = request.getfixturevalue("model")
    extracts(model, found("I wear size 8 shoes", "size 8 in shoes"))
    call_command("relearn")
    assert api.facts() == ["I wear size 8 shoes"]


def test_saving_it_warns_if_there_is_no_model(steered):
    assert steered["warnings"] == [versions.REMEMBER_WITHOUT_MODEL]


def test_saving_it_warns_if_the_extractor_is_built_in(api, model, steered):
    saved = api.patch(AGENT, extractor="builtin")
    assert saved["warnings"] == [versions.REMEMBER_WITH_BUILTIN]


def test_the_playground_warns(steered, signed_in):
    page = signed_in("developer").get("/p/default/playground", follow=True)
    assert versions.REMEMBER_WITHOUT_MODEL in page.text


def test_the_form_changes_it_and_shows_the_difference(api, project, steered, signed_in):
    admin = signed_in("admin")
    address = f"/p/default/agents/{project.agents.get().pk}"
    form_in(admin.get(address), "latest").send(remember="Sizes", publish="1")
    page = admin.get(address)
    assert page.context["differences"] == [("What to remember", POLICY, "Sizes")]
    assert versions.REMEMBER_WITHOUT_MODEL in page.text


def test_null_clears_it(api, steered):
    assert api.patch(AGENT, remember=None)["remember"] == ""


def test_a_script_sets_it_for_its_own_runs_only(api, model, steered):
    Agent(remember="only pets").run("Hello")
    assert "only pets" in shown(model)
    assert api.get(AGENT)["remember"] == POLICY


def test_it_survives_export_and_import(api, api_for, steered, tmp_path):
    file = tmp_path / "export.json"
    file.write_text(json.dumps(api.get("export")))
    other = api_for(project="other")
    call_command("import_data", file, "--project", "other")
    assert other.get(AGENT)["remember"] == POLICY
