import json

import pytest

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.conversations import review
from memoryhub.conversations.models import Message
from memoryhub.core.errors import Refusal
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from memoryhub.workbench import sandbox, scenarios
from memoryhub.workbench.script import Step
from tests.clients import Api, assistant, content_of, tool_call, tool_result, user


@pytest.fixture
def lived_in(api, actor):
    api.patch(
        "agents/assistant",
        instructions="Hello {{name}}",
        summarize=True,
        max_messages=2,
    )
    api.patch("agents/assistant", instructions="Draft", publish=False)
    api.post("users", user_id="ann", name="Ann", metadata={"plan": "pro"})
    api.remember("Delivery is free", None, tags=["policy"])
    size = api.chat("My frame size is 58. I work at Initech.", session_id="one")[
        "learned"
    ][0]
    api.chat("I work at Hooli", session_id="one")
    reply = Message.objects.get(
        public_id=api.chat("What is my frame size?", session_id="one")["message_id"]
    )
    api.patch(f"memories/{size['id']}", content="My frame size is 52", reason="Typo")
    api.append(
        "two",
        user("Grüße 🎉", own=1),
        tool_call(),
        tool_result(),
        assistant(None),
        user_id=None,
    )
    api.chat("I keep bees", "bob")
    review.add_note(actor, reply.session, "Called back")
    review.raise_flag(actor, reply.session, message=reply, reason="Wrong")
    scenario = scenarios.from_playground(actor, sandbox.hand_over(actor, reply).session)
    scenarios.save_scenario(
        actor, scenario, name="Size", steps=[Step("Size?", reply_contains=["58"])]
    )
    scenarios.run_scenario(actor, scenario, reply.agent_version)


def comparable(export):
    """Without what is keyed by the installation's secret, or is about the export itself."""
    keyed = ("fingerprints", "sentence_digest")
    sections = {
        name: rows
        for name, rows in export.items()
        if isinstance(rows, list) and name != "audit"
    }
    return {
        name: [
            {key: value for key, value in row.items() if key not in keyed}
            for row in rows
        ]
        for name, rows in sections.items()
    }


@pytest.mark.usefixtures("lived_in")
def test_a_project_restores_whole_on_sqlite_and_back(api, new_hub, tmp_path):
    """In the PostgreSQL pass this crosses between the databases both ways."""
    original = api.get("export")
    assert all(
        rows for name, rows in comparable(original).items() if "connections" not in name
    )
    file = tmp_path / "export.json"
    file.write_text(json.dumps(original, sort_keys=True))
    for name, settings in (("there", {"DATABASE_URL": ""}), ("back", {})):
        hub = new_hub(name=name, start=False, **settings)
        counts = json.loads(hub.run("import_data", file, "--json").stdout)
        assert counts == {
            kind: len(original[kind]) for kind in ("sessions", "messages", "memories")
        } | {"skipped": 0}
        assert (
            json.loads(hub.run("import_data", file, "--json").stdout)["messages"] == 0
        )
        hub.run("export_data", file)
        assert comparable(json.loads(file.read_text())) == comparable(original)
    hub.start()
    restored = Api(hub.new_key(), hub.url)
    assert (
        restored.chat("What is my frame size?")["reply"]
        == "From what I remember: “My frame size is 52”."
    )
    assert "memory.edit" in [
        entry["action"] for entry in restored.all("audit?user_id=ann")
    ]


@pytest.mark.usefixtures("lived_in")
def test_a_users_export_holds_only_them_and_restores_into_another_project(
    api, api_for, actor, tmp_path
):
    text = content_of(api.raw("GET", "export?user_id=ann"))
    assert "bees" not in text
    assert "Called back" in content_of(
        api.raw("GET", "export?user_id=ann&format=html&notes=true")
    )
    (tmp_path / "ann.json").write_text(text)
    other = api_for(project="other")
    import_file(
        system_actor(ensure_project("other"), "test"), tmp_path / "ann.json", Options()
    )
    assert (other.facts(), other.said("one")) == (api.facts(), api.said("one"))
    assert other.get(f"contexts/{other.transcript('one')[-1]['context_id']}")[
        "recalled"
    ][-1]["id"] in str(other.memories())
    api.post("erasures", user_id="ann", wait=True)
    assert import_file(actor, tmp_path / "ann.json", Options()).messages == 0


@pytest.mark.usefixtures("lived_in")
@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text.replace('"seq": 2', '"seq": "x"'),
        lambda text: text.replace('"version": 1', '"version": 99', 1),
    ],
)
def test_a_damaged_or_newer_export_restores_nothing(api, api_for, tmp_path, damage):
    (tmp_path / "file").write_text(damage(content_of(api.raw("GET", "export"))))
    with pytest.raises(Refusal, match=r"line|newer"):
        import_file(
            system_actor(ensure_project("other"), "test"), tmp_path / "file", Options()
        )
    assert api_for(project="other").all("users") == []


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_conversations_survive_a_round_trip(api, api_for, tmp_path, kind):
    api.append(
        "s", user('=Grüße, "du"\nda'), tool_call(), tool_result(), assistant("Done")
    )
    (tmp_path / "file").write_bytes(
        content_of(api.raw("GET", f"export?format={kind}")).encode()
    )
    import_file(
        system_actor(ensure_project("other"), "test"), tmp_path / "file", Options()
    )
    other = api_for(project="other")
    assert [
        {**row, "content": row["content"] or None} for row in other.history("s")
    ] == api.history("s")
    assert other.get("sessions/s")["user_id"] == "ann"
