"""Exports from before versions recorded their publishing and their connection."""

import json

import pytest
from django.core.management import call_command

from memoryhub.accounts.projects import ensure_project
from memoryhub.agents.connections import delete_connection
from memoryhub.agents.unrecorded import date_publications
from memoryhub.agents.versions import find_agent, publish_version, running_version


@pytest.fixture
def restored(api, api_for, actor, private, fallback, tmp_path):
    api.post("agents", name="served", model="llama3")
    api.post("agents", name="orphan", model="private", publish=False)
    api.patch("agents/assistant", instructions="Bad")
    publish_version(actor, running_version(find_agent(actor.project), 1))
    delete_connection(actor, private)
    export = api.get("export")
    export.pop("removed_connections", None)
    for version in export["agent_versions"]:
        del version["published_at"], version["names_connection"]
    file = tmp_path / "export.json"
    file.write_text(json.dumps(export))
    other = api_for(project="other")
    call_command("import_data", file, "--project", "other")
    return other


def test_a_version_whose_connection_was_removed_is_refused(restored):
    restored.error(409, "PATCH", "agents/orphan", {"publish": True})


def test_a_model_at_the_servers_address_keeps_working(restored):
    assert restored.chat("Hi", agent="served")["reply"] == "Fine."


def test_the_log_tells_a_rolled_back_version_from_a_draft(restored):
    date_publications(ensure_project("other").pk)
    assert restored.patch("agents/assistant", publish=True)["version"] == 1
