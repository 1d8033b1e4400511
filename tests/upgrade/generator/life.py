"""Uses a new installation of the released code, and records what its API answers.

`make_fixtures.py` runs this with that code on the path, in the folder to fill.
"""

import json
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import django
from django.core.management import call_command
from django.utils import timezone

FILES = Path(__file__).parent.parent / "files"
# Before any day on which the tests run, so that their writes are always the newer.
START = datetime(2025, 1, 15, 12, tzinfo=UTC)
EVERY_RULE = ["cards", "secrets", "emails", "phones"]
WHOLE_LIST = "limit=200"


def turn_back_the_clock():
    real_time = time.time
    offset = real_time() - START.timestamp()
    time.time = lambda: real_time() - offset
    time.time_ns = lambda: int(time.time() * 10**9)
    timezone.now = lambda: datetime.fromtimestamp(time.time(), UTC)


# First, since the models' defaults hold on to the clock that they find.
turn_back_the_clock()
django.setup()

import story  # noqa: E402

from memoryhub.accounts.actors import system_actor  # noqa: E402
from memoryhub.accounts.keys import create_key  # noqa: E402
from memoryhub.accounts.projects import ensure_project  # noqa: E402
from memoryhub.chat.own_model import digest  # noqa: E402
from memoryhub.privacy.redaction import set_masking_rules  # noqa: E402
from memoryhub.server.startup import prepare  # noqa: E402
from tests.clients import Api, user  # noqa: E402


def open_project(name):
    actor = system_actor(ensure_project(name), "set-up")
    api = Api(create_key(actor, name="admin key", scope="admin"))
    api.client.defaults["SERVER_NAME"] = "localhost"
    return actor, api


def import_and_erase(file):
    """Imports a file into a project named after it, and then erases Zed."""
    actor, api = open_project(file.stem)
    options = ["--project", file.stem]
    if file.stem == "chatgpt":
        options += ["--user-id", "ann"]
    if file.stem.startswith("masked"):
        set_masking_rules(actor, EVERY_RULE)
    call_command("import_data", file, *options)
    for session in actor.project.sessions.all():
        digest(session)
    if file.stem == "tickets":
        api.delete("sessions/103")
    for person in api.all("users"):
        if person["user_id"].strip() == "zed":
            api.post("erasures", user_id=person["user_id"], wait=True)
    return api, options


def leave_work_undone():
    """No worker runs here, so these jobs stay in the queue."""
    _, api = open_project("unfinished")
    api.append("leaving", user("Goodbye"), user_id="zed")
    api.post("erasures", user_id="zed")
    api.append("waiting", user("I live in Lisbon"), wait=False)
    return api


def answers_of(api):
    """Every answer that the API gives about one project, by kind and then by path."""
    answers = {}
    export = api.get("export")

    def ask(kind, path):
        answer = api.get(path)
        assert not answer.get("next"), path
        answers.setdefault(kind, {})[path] = answer
        return answer.get("results")

    ask("users", f"users?{WHOLE_LIST}")
    ask("erasures", f"erasures?{WHOLE_LIST}")
    ask("agents", f"agents?{WHOLE_LIST}")
    for version in export["agent_versions"]:
        ask("agents", f"agents/{version['agent']}?version={version['number']}")
    for session in ask("sessions", f"sessions?{WHOLE_LIST}"):
        path = f"sessions/{quote(session['session_id'], safe='')}"
        ask("messages", f"{path}/messages?{WHOLE_LIST}")
        ask("histories", f"{path}/history")
    # Again, since reading a history notes its backend on the session.
    ask("sessions", f"sessions?{WHOLE_LIST}")
    for memory in ask("memories", f"memories?status=all&{WHOLE_LIST}"):
        ask("revisions", f"memories/{memory['id']}/revisions?{WHOLE_LIST}")
    for context in export["contexts"]:
        ask("contexts", f"contexts/{context['id']}")
    ask("audit", f"audit?{WHOLE_LIST}")
    return answers


def main():
    prepare()
    _, api = open_project("default")
    record = story.tell(api)
    # The release allowed names that differ only in case.
    apis = {"default": api, "Default": open_project("Default")[1]}
    record["import_options"] = {}
    for file in sorted(FILES.iterdir()):
        apis[file.stem], record["import_options"][file.name] = import_and_erase(file)

    # Before the exports, since reading a history can bring its summary up to date.
    record["answers"] = {name: answers_of(api) for name, api in apis.items()}
    call_command("export_data", "ann.json", "--user-id", "ann")
    call_command("export_data", "project.json")
    apis["unfinished"] = leave_work_undone()
    record["keys"] = {name: api.key for name, api in apis.items()}
    Path("record.json").write_text(json.dumps(record, indent=1))
    call_command("backup", "backup.tar")


if __name__ == "__main__":
    main()
