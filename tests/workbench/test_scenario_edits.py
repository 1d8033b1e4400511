import pytest
from django.core.management import call_command

from memoryhub.agents.versions import find_agent, publish_version, running_version
from memoryhub.workbench import scenarios
from memoryhub.workbench.models import Scenario
from memoryhub.workbench.script import Step
from tests.dashboard.pages import form_in

LIST = "/p/default/scenarios"


@pytest.fixture
def developer(signed_in):
    return signed_in("developer")


@pytest.fixture
def scenario(actor):
    """One that has passed."""
    agent = find_agent(actor.project)
    tools = [{"name": "track", "arguments": "{}", "result": "In Leeds"}]
    saved = scenarios.save_scenario(
        actor,
        Scenario(project=actor.project, agent=agent),
        name="Greets",
        steps=[Step("Hello\nthere", must_not_recall=["Bob"], tools=tools)],
    )
    scenarios.run_scenario(actor, saved, agent.published)
    return saved


@pytest.fixture
def open_form(developer, scenario):
    return lambda: form_in(developer.get(f"{LIST}/{scenario.pk}/edit"), "say-0")


def says_passed(client, scenario):
    pages = [LIST, f"{LIST}/{scenario.pk}"]
    return ["passed" in client.get(page).text.lower() for page in pages]


@pytest.mark.parametrize(
    "edit",
    [
        {"say-0": "Goodbye"},
        {"reply_contains-0": "zeppelin"},
        {"say-1": "And again"},
        {"agent": "helper"},
    ],
)
def test_an_edited_scenario_has_not_passed(api, developer, scenario, open_form, edit):
    api.post("agents", name="helper")
    open_form().send(**edit)
    assert says_passed(developer, scenario) == [False, False]


@pytest.mark.parametrize("edit", [{"name": "Renamed"}, {"say-0": "Hello\r\nthere"}])
def test_a_save_of_the_same_script_keeps_the_result(
    developer, scenario, open_form, edit
):
    assert open_form().send(**edit).status_code == 302
    assert says_passed(developer, scenario) == [True, True]


def test_a_run_after_the_edit_counts(developer, scenario, open_form):
    open_form().send(**{"say-0": "Goodbye"})
    developer.post(f"{LIST}/{scenario.pk}/run")
    assert says_passed(developer, scenario) == [True, True]


def test_a_step_of_several_lines_keeps_its_tool_results(scenario, open_form):
    open_form().send(**{"say-0": "Hello\r\nthere", "must_recall-0": "Ann"})
    scenario.refresh_from_db()
    assert scenario.steps[0]["tools"][0]["result"] == "In Leeds"


@pytest.fixture
def conflict_page(open_form):
    """The answer to saving "Mine" after a colleague saved "Theirs"."""
    mine = open_form()
    open_form().send(**{"say-0": "Theirs"})
    return mine.send(**{"say-0": "Mine"})


def test_a_conflict_keeps_and_shows_the_colleagues_script(conflict_page):
    assert "Theirs" in conflict_page.text
    assert Scenario.objects.get().steps[0]["say"] == "Theirs"


def test_a_script_can_be_saved_again_after_a_conflict(conflict_page):
    form_in(conflict_page, "say-0").send()

    assert Scenario.objects.get().steps[0]["say"] == "Mine"


def test_adding_a_step_does_not_hide_a_conflict(scenario, open_form):
    mine = open_form()
    open_form().send(name="Theirs")
    longer = form_in(mine.send(add="1"), "say-0")
    assert "Someone changed this" in longer.send(**{"say-1": "More"}).text


@pytest.fixture
def _rolled_back(api, actor, scenario):
    api.patch("agents/assistant", memory=False)
    publish_version(actor, running_version(scenario.agent, 1))


@pytest.mark.usefixtures("_rolled_back")
def test_a_run_on_drafts_skips_a_rolled_back_version(capsys):
    call_command("run_scenarios", "--draft")
    assert "(assistant v1)" in capsys.readouterr().out


@pytest.mark.usefixtures("_rolled_back")
def test_the_page_offers_the_published_version_after_a_rollback(developer, scenario):
    form = form_in(developer.get(f"{LIST}/{scenario.pk}"), "run")
    assert form.values["version"] == "1"
