"""Today's server, started on the release's home or on its restored backup."""

import re
import shutil
from types import SimpleNamespace

import pytest

from scripts.services import wait_for
from tests.clients import Api, assistant, http_client, user
from tests.upgrade.release import KINDS, SECTIONS, Release, only_old_fields

SOURCES = [
    pytest.param(("sqlite", "home"), marks=pytest.mark.sqlite, id="home"),
    pytest.param(("sqlite", "backup"), marks=pytest.mark.sqlite, id="backup"),
    pytest.param(("postgresql", "backup"), marks=pytest.mark.postgres, id="backup-pg"),
]
PRINT_CONNECTION_KEY = """
from memoryhub.agents.models import ModelConnection
from memoryhub.core.crypto import decrypt
print(decrypt(ModelConnection.objects.get(name="hosted").encrypted_key))
"""


@pytest.fixture(scope="module", params=SOURCES)
def upgraded(request, new_module_hub, tmp_path_factory):
    """The server, and what it answered before any test changed something."""
    database, source = request.param
    release = Release(database, tmp_path_factory.mktemp("release"))
    hub = new_module_hub(name=source, start=False)
    if source == "home":
        shutil.copytree(release.folder / "home", hub.home)
    else:
        release.restore_backup(hub)
    hub.start()
    api = release.api(hub)
    yield SimpleNamespace(
        release=release,
        hub=hub,
        api=api,
        audit=api.all("audit"),
        export=api.get("export"),
        answers={kind: release.ask_again(api, kind) for kind in [*KINDS, "erasures"]},
    )
    hub.stop()


def signed_in(upgraded, name):
    client = http_client(upgraded.hub.url)
    client.get("/sign-in")
    form = {
        "username": name,
        "password": upgraded.release.record["password"],
        "csrfmiddlewaretoken": client.cookies["memoryhub-csrf"],
    }
    assert client.post("/sign-in", data=form).is_redirect
    return client


@pytest.fixture(scope="module")
def owner(upgraded):
    return signed_in(upgraded, "ada")


@pytest.mark.parametrize("kind", [*KINDS, "erasures"])
def test_the_api_answers_as_the_release_did(upgraded, kind):
    assert upgraded.answers[kind] == upgraded.release.answers(kind)


@pytest.mark.parametrize("section", SECTIONS)
def test_an_export_holds_what_the_release_exported(upgraded, section):
    old = upgraded.release.read("project.json")[section]
    assert only_old_fields(upgraded.export[section], old) == old


def test_an_upgrade_by_itself_changes_no_memory(upgraded):
    # By then, the jobs that follow a start have run.
    wait_for(upgraded.release.api(upgraded.hub, "unfinished").facts, "learning")
    now = upgraded.release.ask_again(upgraded.api, "memories")
    then = upgraded.release.answers("memories")
    assert only_old_fields(now, then) == then


def test_the_audit_log_keeps_every_entry(upgraded):
    (page,) = upgraded.release.answers("audit").values()
    old = page["results"]
    assert only_old_fields(upgraded.audit[-len(old) :], old) == old


def test_a_test_user_makes_way_for_a_real_namesake(upgraded):
    old_id = upgraded.release.record["test_user"]
    assert not upgraded.api.post("users", user_id=old_id)["is_test"]


def test_an_erased_users_audit_trail_is_still_found(upgraded):
    assert upgraded.api.all("audit?user_id=zed")


def test_old_messages_are_found_by_keyword(upgraded):
    assert "Hello" in upgraded.api.search("hello", kinds=["message"])


def test_old_memories_are_found_by_meaning(upgraded):
    found = upgraded.api.search("dog", "bob", kinds=["memory"])
    assert found == ["My puppy is called Rex"]


def test_new_messages_are_indexed(upgraded):
    upgraded.api.append("new", user("A xylophone"), user_id="cy")
    assert upgraded.api.search("xylophone", "cy", kinds=["message"]) == ["A xylophone"]


def test_chat_answers_from_a_corrected_memory(upgraded):
    reply = upgraded.api.chat("What is my frame size?")["reply"]
    assert re.findall(r"\d+", reply) == ["52"]


def test_a_deleted_fact_stays_out_of_recall(upgraded):
    assert upgraded.api.search("oboe") == []


def test_an_old_conversation_goes_on(upgraded):
    before = upgraded.api.said("facts")
    reply = upgraded.api.chat("Thank you", session_id="facts")["reply"]
    assert upgraded.api.said("facts") == [*before, "Thank you", reply]


def test_a_resent_conversation_is_recognised(upgraded):
    before = upgraded.api.said("oboe")
    resent = [user(before[0]), assistant(before[1]), user("Thank you")]
    answer = upgraded.api.post("chat", messages=resent, session_id="oboe")
    assert upgraded.api.said("oboe") == [*before, "Thank you", answer["reply"]]


def test_a_new_fact_supersedes_an_old_one(upgraded):
    upgraded.api.chat("I work at Globex")
    assert "I work at Hooli" in upgraded.api.facts(status="superseded")


def test_masking_is_still_on(upgraded):
    (stored,) = upgraded.api.append("card", user("4111 1111 1111 1111"), user_id="cy")
    assert stored["content"] == "[card number]"


def test_an_erased_session_is_still_refused(upgraded):
    body = {"message": "Hello", "session_id": "zeds"}
    assert upgraded.api.raw("POST", "chat", body).status_code == 410


def test_a_read_key_still_only_reads(upgraded):
    reader = Api(upgraded.release.record["read_key"], upgraded.hub.url)
    assert reader.facts()
    assert reader.raw("POST", "chat", {"message": "Hello"}).status_code == 403


def test_a_browser_token_still_chats_as_its_user(upgraded):
    browser = Api(upgraded.release.record["browser_token"], upgraded.hub.url)
    session_id = browser.post("chat", message="Good evening")["session_id"]
    assert upgraded.api.get(f"sessions/{session_id}")["user_id"] == "ann"


def test_projects_that_differ_only_in_case_stay_apart(upgraded):
    assert upgraded.release.api(upgraded.hub, "Default").all("users") == []


def test_a_connections_key_decrypts(upgraded):
    done = upgraded.hub.run("shell", "--no-imports", "-c", PRINT_CONNECTION_KEY)
    assert done.stdout.strip() == upgraded.release.record["connection_key"]


@pytest.mark.parametrize(
    ("name", "allowed", "forbidden"),
    [
        ("sam", "review", "playground"),
        ("dev", "playground", "settings"),
        ("vic", "conversations", "settings"),
    ],
)
def test_staff_keep_their_passwords_and_roles(upgraded, name, allowed, forbidden):
    client = signed_in(upgraded, name)
    assert client.get(f"/p/default/{allowed}", follow_redirects=True).is_success
    assert client.get(f"/p/default/{forbidden}").status_code == 403


@pytest.mark.parametrize(
    ("screen", "shown"),
    [
        ("users", "Ann Núñez"),
        ("conversations/1", "Called her back"),
        ("playground", "Please look"),
        ("scenarios", "Frame size"),
        ("agents", "shop"),
        ("settings", "reader"),
        ("settings/models", "models.example.com"),
        ("settings/staff", "vic"),
        ("privacy", "Awaiting approval"),
        ("audit", "sam"),
    ],
)
def test_a_screen_shows_old_records(owner, screen, shown):
    assert shown in owner.get(f"/p/default/{screen}", follow_redirects=True).text


def test_review_serves_an_old_flag(upgraded):
    # Only Sam opens Review here, since a colleague's visit would hold the flag.
    page = signed_in(upgraded, "sam").get("/p/default/review", follow_redirects=True)
    assert "Wrong size" in page.text


def test_an_invitation_still_opens(upgraded):
    link = f"/welcome/{upgraded.release.record['invitation']}"
    assert "Create account" in http_client(upgraded.hub.url).get(link).text


def test_a_message_that_was_waiting_is_learned_from(upgraded):
    api = upgraded.release.api(upgraded.hub, "unfinished")
    assert wait_for(api.facts, "learning") == ["I live in Lisbon"]


def test_an_erasure_that_was_running_completes(upgraded):
    api = upgraded.release.api(upgraded.hub, "unfinished")
    wait_for(lambda: api.all("erasures")[0]["status"] == "complete", "the erasure")
    assert api.all("users?user_id=zed") == []


def test_its_conversations_are_in_the_figures(upgraded):
    tests = {one["user_id"] for one in upgraded.api.all("users") if one["is_test"]}
    real = [one for one in upgraded.api.all("sessions") if one["user_id"] not in tests]
    weeks = upgraded.api.get("quality")["results"]
    assert sum(week["conversations"] - week["deleted"] for week in weeks) == len(real)
    assert real
