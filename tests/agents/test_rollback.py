import pytest

from memoryhub.agents.versions import draft_or_published, find_agent, state_of
from tests.dashboard.pages import form_in
from tests.model_server import calls

pytestmark = pytest.mark.usefixtures("rolled_back")
AGENT = "agents/assistant"


def states(project):
    versions = find_agent(project).versions.order_by("number")
    return [state_of(version) for version in versions]


def test_the_bad_version_is_no_draft(api, project):
    api.patch(AGENT, max_messages=4, publish=False)
    assert states(project) == ["published", "rolled back", "draft"]


def test_a_draft_that_was_overtaken_is_no_draft(api, admin, project, rolled_back):
    api.patch(AGENT, max_messages=4, publish=False)
    api.patch(AGENT, max_messages=5)
    admin.post(f"{rolled_back}/publish/1")
    assert states(project) == ["published", "rolled back", "earlier", "rolled back"]
    assert draft_or_published(find_agent(project)).number == 1


def test_the_page_opens_on_the_published_version(admin, rolled_back):
    assert admin.get(rolled_back).context["version"].number == 1


def test_the_page_opens_on_it_over_an_older_draft(api, admin, rolled_back):
    api.patch(AGENT, max_messages=4)
    api.patch(AGENT, max_messages=5, publish=False)
    admin.post(f"{rolled_back}/publish/1")
    assert admin.get(rolled_back).context["version"].number == 1


def test_the_list_shows_no_draft(admin):
    assert "2 draft" not in admin.get("/p/default/agents").text


def test_publishing_the_newest_draft_does_not_bring_it_back(api):
    assert api.patch(AGENT, publish=True)["published_version"] == 1


def test_a_new_draft_does_not_build_on_it(api):
    draft = api.patch(AGENT, max_messages=4, publish=False)
    assert "Bad" not in draft["instructions"]


def test_it_can_be_published_again_by_number(api):
    assert api.patch(AGENT, version=2, publish=True)["published_version"] == 2


def test_a_form_opened_before_the_rollback_does_not_undo_it(api, admin, rolled_back):
    admin.post(f"{rolled_back}/publish/2")
    form = form_in(admin.get(rolled_back), "latest")
    admin.post(f"{rolled_back}/publish/1")
    page = form.send(max_messages=4, publish="1")
    assert api.get(AGENT)["version"] == 1
    form_in(page, "latest").send(publish="1")
    assert "Bad" not in api.get(AGENT)["instructions"]


def test_its_default_is_not_recalled(api):
    assert "rude" not in api.prompt("What is my tone?")
    assert api.search("tone rude") == []


def test_the_agent_cannot_read_its_default(api, model):
    model.will(calls("get_variable", name="tone"), "Done")
    api.chat("Which tone?")
    assert "rude" not in str(model.prompt)
