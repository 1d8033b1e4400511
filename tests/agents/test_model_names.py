"""No request goes to an address that nobody chose."""

import json

import pytest
from django.core.management import call_command

from memoryhub.agents.connections import (
    UnconnectedModel,
    choose_model,
    delete_connection,
    save_connection,
)
from memoryhub.agents.models import AgentVersion, RemovedConnection
from memoryhub.agents.presets import PRESETS
from memoryhub.agents.versions import find_agent, publish_version, running_version
from memoryhub.conversations.models import Session
from memoryhub.core.errors import Conflict
from memoryhub.relearning.runs import relearn
from memoryhub.workbench import scenarios
from memoryhub.workbench.models import Scenario
from memoryhub.workbench.script import Step
from tests.clients import content_of, user

pytestmark = pytest.mark.usefixtures("fallback")
AGENT = "agents/assistant"
PAGES = "/p/default"


def rename(actor, connection):
    address = connection.base_url
    save_connection(actor, connection, name="renamed", base_url=address, model="m")


def forget_what_older_releases_did_not_record():
    RemovedConnection.objects.all().delete()
    AgentVersion.objects.update(names_connection=None)


@pytest.fixture(params=[delete_connection, rename])
def give_up(request, actor, private):
    return lambda: request.param(actor, private)


@pytest.fixture
def orphan(api, project, give_up):
    """A draft whose connection has lost its name."""
    api.patch(AGENT, model="private", publish=False)
    give_up()
    return running_version(find_agent(project), 2)


def test_publishing_is_refused(api, orphan):
    error = api.error(409, "PATCH", AGENT, {"publish": True})
    assert error["code"] == "model_not_connected"
    assert api.get(AGENT)["version"] == 1


def test_the_publish_button_says_why_it_is_refused(admin, orphan):
    page = admin.post(f"{PAGES}/agents/{orphan.agent_id}/publish/2", follow=True)
    assert "removed or renamed" in page.text
    assert page.context["agent"].published.number == 1


def test_rolling_back_to_it_is_refused(api, actor, give_up):
    api.patch(AGENT, model="private")
    api.patch(AGENT, model="builtin")
    give_up()
    with pytest.raises(Conflict, match="removed or renamed"):
        publish_version(actor, running_version(find_agent(actor.project), 2))


def test_a_published_versions_connection_keeps_its_name(api, give_up):
    api.patch(AGENT, model="private")
    with pytest.raises(Conflict, match="uses this model"):
        give_up()


def test_running_it_by_number_is_refused(api, orphan, fallback):
    body = {"message": "I live in Oslo", "user_id": "ann", "version": 2, "wait": True}
    assert api.error(409, "POST", "chat", body)["code"] == "model_not_connected"
    assert fallback.received == []


def test_the_playground_says_why_it_gives_no_reply(admin, orphan, fallback):
    sent = admin.post(f"{PAGES}/playground/send?version=2", {"message": "Hi"})
    assert "removed or renamed" in content_of(sent)
    assert fallback.received == []


def test_a_comparison_gives_the_reason_in_its_column(admin, orphan, fallback):
    content_of(admin.post(f"{PAGES}/playground/send", {"message": "Hi"}))
    page = admin.post(f"{PAGES}/compare", {"left-version": 1, "right-version": 2})
    assert "removed or renamed" in page.text
    assert fallback.received == []


def test_a_scenario_on_it_fails_with_the_reason(actor, orphan, fallback):
    scenario = scenarios.save_scenario(
        actor,
        Scenario(project=actor.project, agent=orphan.agent),
        name="Greets",
        steps=[Step("Hi", reply_contains=["Fine"])],
    )
    run = scenarios.run_scenario(actor, scenario, orphan)
    assert "removed or renamed" in run.failures[0]
    assert fallback.received == []


def test_old_messages_are_read_again_without_a_model(api, actor, give_up, fallback):
    api.patch(AGENT, model="private")
    api.append("s", user("I live in Oslo"))
    api.patch(AGENT, model="builtin")
    give_up()
    relearn(actor, Session.objects.get().user)
    assert api.facts() == ["I live in Oslo"]
    assert fallback.received == []


def test_a_new_version_cannot_take_the_name(api, give_up):
    give_up()
    error = api.error(400, "PATCH", AGENT, {"model": "private", "publish": False})
    assert error["field"] == "model"


def test_a_draft_can_still_be_edited_and_warns(api, orphan):
    draft = api.patch(AGENT, instructions="Newer", publish=False)
    assert "removed or renamed" in draft["warnings"][0]


def test_connecting_the_name_again_makes_it_work(api, actor, orphan, model_server):
    save_connection(actor, name="private", base_url=model_server.url, model="m")
    api.patch(AGENT, publish=True)
    assert api.chat("Hi")["reply"] == "Fine."


def test_a_version_restored_without_its_connection_is_refused(
    api, api_for, private, fallback, tmp_path
):
    api.post("agents", name="helper", model="private")
    export = api.get("export") | {"connections": []}
    file = tmp_path / "export.json"
    file.write_text(json.dumps(export))
    other = api_for(project="other")
    call_command("import_data", file, "--project", "other")
    other.error(409, "POST", "chat", {"message": "Hi", "agent": "helper"})
    assert fallback.received == []


def test_an_older_databases_orphaned_draft_is_refused(api, orphan):
    forget_what_older_releases_did_not_record()
    api.error(409, "PATCH", AGENT, {"publish": True})


def test_an_older_databases_published_orphan_is_refused(api, orphan, project, fallback):
    forget_what_older_releases_did_not_record()
    project.agents.update(published=orphan)
    api.error(409, "POST", "chat", {"message": "Hi"})
    assert fallback.received == []


def test_an_older_databases_live_server_model_keeps_working(api, give_up):
    api.patch(AGENT, model="llama3")
    give_up()
    api.patch(AGENT, instructions="Newer")
    forget_what_older_releases_did_not_record()
    assert api.chat("Hi")["reply"] == "Fine."


@pytest.mark.parametrize(
    "name", ["privat", "Private", "pirvate", "private ", "buildin"]
)
def test_a_misspelt_name_is_refused(api, private, name):
    error = api.error(400, "PATCH", AGENT, {"model": name})
    assert "Did you mean" in error["message"]


def test_any_other_name_goes_to_the_address_that_the_operator_set(
    api, private, fallback
):
    api.patch(AGENT, model="llama3")
    api.chat("Hi")
    assert fallback.requests[0]["model"] == "llama3"


def test_no_name_goes_to_an_address_that_is_only_a_default(api, settings):
    settings.OPENAI_BASE_URL = PRESETS["openai"].base_url
    error = api.error(400, "PATCH", AGENT, {"model": "llama3"})
    assert "OPENAI_BASE_URL" in error["message"]


def test_the_installations_model_needs_an_address_or_a_key(project, settings):
    settings.OPENAI_BASE_URL = PRESETS["openai"].base_url
    settings.MEMORYHUB_MODEL = "some-model"
    assert isinstance(choose_model(project.pk), UnconnectedModel)
    settings.OPENAI_API_KEY = "sk-test"
    assert choose_model(project.pk).base_url == settings.OPENAI_BASE_URL
