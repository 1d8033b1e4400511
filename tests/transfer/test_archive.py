"""An export restores to what was exported, in another project or database."""

import json

import pytest

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.conversations import ratings, review
from memoryhub.conversations.models import Message
from memoryhub.conversations.usage import Purpose, record_usage
from memoryhub.core.errors import Refusal
from memoryhub.grading import checklists, grades
from memoryhub.grading.models import Assignment, SignalOpinion
from memoryhub.providers.chat.connect import model_at
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from memoryhub.workbench import sandbox, scenarios
from memoryhub.workbench.script import Step
from tests import databases
from tests.clients import Api, assistant, content_of, tool_call, tool_result, user
from tests.model_server import USAGE

# Digests under the installation's secret, which an import makes again.
KEYED_FIELDS = ("fingerprints", "sentence_digest")
DAMAGES = {
    "cut in half": lambda text: text[: len(text) // 2],
    "a wrong type": lambda text: text.replace('"seq": 2', '"seq": "x"'),
    "a newer version": lambda text: text.replace('"version": 1', '"version": 99', 1),
}


def add_conversations(api):
    """Returns a reply that drew on a memory."""
    first = api.chat("My frame size is 58. I work at Initech.", session_id="one")
    api.chat("I work at Hooli", session_id="one")
    reply = api.chat("What is my frame size?", session_id="one")
    size = first["learned"][0]
    api.patch(f"memories/{size['id']}", content="My frame size is 52", reason="Typo")
    odd = [user("Grüße 🎉", own=1), tool_call(), tool_result(), assistant(None)]
    api.append("two", *odd, user_id=None)
    api.chat("I keep bees", "bob")
    return Message.objects.get(public_id=reply["message_id"])


def add_staff_work(actor, reply):
    ratings.rate(actor, reply.session, reply=reply, rating="bad", comment="Too big")
    review.add_note(actor, reply.session, "Called back")
    review.raise_flag(actor, reply.session, message=reply, reason="Wrong")
    checklists.set_points(actor, ["Gave the right size"])
    grades.give(actor, reply.session, "fail", missed=["Gave the right size"])
    SignalOpinion.objects.create(
        session=reply.session, message=reply, name="refused", agrees=False, author="sam"
    )
    waiting = actor.project.sessions.get(external_id="two")
    Assignment.objects.create(project=actor.project, session=waiting)
    scenario = scenarios.from_playground(actor, sandbox.hand_over(actor, reply).session)
    steps = [Step("Size?", reply_contains=["58"])]
    scenarios.save_scenario(actor, scenario, name="Size", steps=steps)
    scenarios.run_scenario(actor, scenario, reply.agent_version)


@pytest.fixture
def lived_in(api, actor):
    """Gives the default project one of every kind of record."""
    summarizing = {"summarize": True, "max_messages": 2}
    api.patch("agents/assistant", instructions="Hello {{name}}", **summarizing)
    api.patch("agents/assistant", instructions="Draft", publish=False)
    api.post("users", user_id="ann", name="Ann", metadata={"plan": "pro"})
    api.remember("Delivery is free", None, tags=["policy"])
    reply = add_conversations(api)
    add_staff_work(actor, reply)
    record_usage(
        Purpose.CHAT,
        model_at("http://localhost/v1", "small", ""),
        USAGE,
        version=reply.agent_version,
        session=reply.session,
    )


@pytest.fixture
def import_into(project, tmp_path):
    def run(project_name, text):
        file = tmp_path / "file"
        file.write_bytes(text.encode())
        actor = system_actor(ensure_project(project_name), "test")
        return import_file(actor, file, Options())

    return run


@pytest.fixture
def other(api_for):
    return api_for(project="other")


def download(api, query=""):
    return content_of(api.raw("GET", f"export?{query}"))


def without_keyed_fields(row):
    return {name: value for name, value in row.items() if name not in KEYED_FIELDS}


def comparable(export):
    """The sections of an export, without what is bound to one installation."""
    sections = {}
    for name, rows in export.items():
        if isinstance(rows, list) and name != "audit":
            sections[name] = [without_keyed_fields(row) for row in rows]
    return sections


def import_by_command(hub, file):
    return json.loads(hub.run("import_data", file, "--json").stdout)


@pytest.mark.usefixtures("lived_in")
def test_a_project_restores_whole_on_sqlite_and_back(api, new_hub, tmp_path):
    """In the PostgreSQL pass this crosses between the databases both ways."""
    original = api.get("export")
    for name, rows in comparable(original).items():
        assert rows or "connections" in name, name
    file = tmp_path / "export.json"
    file.write_text(json.dumps(original, sort_keys=True))
    kinds = ("sessions", "messages", "memories")
    counts = {kind: len(original[kind]) for kind in kinds}

    there = new_hub(name="there", start=False, DATABASE_URL="")
    databases.copy_sqlite_template(there.home)
    back = new_hub(name="back", start=False, migrated=True)
    for hub in (there, back):
        assert import_by_command(hub, file) == counts | {"skipped": 0}
        assert import_by_command(hub, file)["messages"] == 0
        hub.run("export_data", file)
        assert comparable(json.loads(file.read_text())) == comparable(original)

    back.start()
    restored = Api(back.new_key(), back.url)
    reply = restored.chat("What is my frame size?")["reply"]
    assert reply == "From what I remember: “My frame size is 52”."
    actions = [entry["action"] for entry in restored.all("audit?user_id=ann")]
    assert "memory.edit" in actions


@pytest.mark.usefixtures("lived_in")
def test_a_users_export_holds_only_them_and_notes_on_request(api):
    assert "bees" not in download(api, "user_id=ann")
    assert "Called back" in download(api, "user_id=ann&format=html&notes=true")


@pytest.mark.usefixtures("lived_in")
def test_a_users_export_restores_into_another_project(api, other, import_into):
    import_into("other", download(api, "user_id=ann"))
    assert other.facts() == api.facts()
    assert other.said("one") == api.said("one")
    context_id = other.transcript("one")[-1]["context_id"]
    recalled = other.get(f"contexts/{context_id}")["recalled"][-1]
    assert recalled["id"] in str(other.memories())


@pytest.mark.usefixtures("lived_in")
def test_a_users_export_does_not_undo_their_erasure(api, import_into):
    export = download(api, "user_id=ann")
    api.post("erasures", user_id="ann", wait=True)
    assert import_into("default", export).messages == 0


@pytest.mark.usefixtures("lived_in")
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_or_newer_export_restores_nothing(api, other, import_into, damage):
    damaged = DAMAGES[damage](download(api))
    with pytest.raises(Refusal, match=r"line|newer"):
        import_into("other", damaged)
    assert other.all("users") == []


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_conversations_survive_a_round_trip(api, other, import_into, kind):
    awkward = user('=Grüße, "du"\nda')
    api.append("s", awkward, tool_call(), tool_result(), assistant("Done"))
    import_into("other", download(api, f"format={kind}"))
    history = [row | {"content": row["content"] or None} for row in other.history("s")]
    assert history == api.history("s")
    assert other.get("sessions/s")["user_id"] == "ann"


@pytest.mark.usefixtures("lived_in")
@pytest.mark.parametrize("wrong", [{"version": -1}, {"ref": "m" * 41}])
def test_a_prompts_item_with_an_impossible_value_is_damage(api, import_into, wrong):
    export = json.loads(download(api))
    export["context_items"][0] |= wrong
    with pytest.raises(Refusal, match="damaged in context_items"):
        import_into("default", json.dumps(export))
