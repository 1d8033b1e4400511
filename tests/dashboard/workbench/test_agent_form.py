import pytest

from memoryhub.agents.models import AgentVersion
from tests.dashboard.pages import form_in

AGENT = "agents/assistant"


@pytest.fixture
def address(api, project):
    api.get(AGENT)
    return f"/p/default/agents/{project.agents.get().pk}"


def send_as_a_browser(form, **typed):
    for name, value in form.values.items():
        if isinstance(value, str):
            form.values[name] = value.replace("\r\n", "\n").replace("\n", "\r\n")
    return form.send(**typed)


@pytest.mark.parametrize(
    "stored",
    [
        {"instructions": "One\nTwo\n"},
        {"instructions": "\nOne\r\nTwo"},
        {"instructions": "{{a}} {{b}}", "variables": {"a": "", "unused": ""}},
        {"instructions": "{{a}}", "variables": {"a": " Line\nand line "}},
        {"temperature": 0, "recall_limit": 0},
    ],
)
@pytest.mark.parametrize("button", [{}, {"publish": "1"}])
def test_an_unchanged_save_makes_no_version(api, admin, address, stored, button):
    api.patch(AGENT, **stored)
    saved = send_as_a_browser(form_in(admin.get(address), "latest"), **button)
    assert saved.status_code == 302
    assert AgentVersion.objects.count() == 2


def test_an_unchanged_save_after_a_rollback_makes_no_version(api, admin, address):
    api.patch(AGENT, instructions="Bad {{tone}}", variables={"tone": "rude"})
    api.chat("Hello")
    admin.post(f"{address}/publish/1", follow=True)

    form_in(admin.get(address), "latest").send()

    assert "Nothing was changed" in admin.get(address).text
    assert AgentVersion.objects.count() == 2


def test_publishing_an_earlier_version_unchanged_rolls_back(api, admin, address):
    api.patch(AGENT, instructions="Two")
    form_in(admin.get(f"{address}?version=1"), "latest").send(publish="1")
    assert api.get(AGENT)["version"] == 1


def test_variables_differ_name_by_name(api, admin, address):
    api.patch(AGENT, variables={"kept": "same", "tone": "calm", "gone": "old"})
    api.patch(AGENT, variables={"kept": "same", "tone": "warm", "new": "fresh"})
    assert admin.get(address).context["differences"] == [
        ("Default of gone", "old", ""),
        ("Default of new", "", "fresh"),
        ("Default of tone", "calm", "warm"),
    ]


@pytest.mark.parametrize("publish", [True, False])
@pytest.mark.parametrize("query", ["", "?version=1"])
def test_a_conflict_keeps_the_typing_and_can_be_saved(
    api, admin, address, publish, query
):
    form = form_in(admin.get(address + query), "latest")
    api.patch(AGENT, instructions="Theirs", temperature=0.5, publish=publish)

    page = form.send(instructions="Mine", publish="1")

    assert "Theirs" in page.text
    assert AgentVersion.objects.count() == 2
    form_in(page, "latest").send(publish="1")
    live = api.get(AGENT)
    assert (live["instructions"], live["temperature"]) == ("Mine", 0.5)


def test_a_conflict_keeps_a_default_whose_variable_was_removed(api, admin, address):
    api.patch(AGENT, instructions="{{tone}}")
    form = form_in(admin.get(address), "latest")
    api.patch(AGENT, instructions="{{plan}}", variables={"plan": "gold"})
    page = form.send(**{"default.tone": "warm"})
    form_in(page, "latest").send(publish="1")
    assert api.get(AGENT)["variables"] == {"plan": "gold", "tone": "warm"}
