"""A marker is planted wherever a user's text or id can go, and then removed.

Afterwards it must be in no byte of any file, log, database or cache.
"""

import json
import re
import subprocess

import pytest
from redis import Redis

from memoryhub.core.querying.terms_field import integers_of
from memoryhub.text.terms import encode_terms, index_terms
from scripts.services import postgres_folder, wait_for
from tests.clients import Api, assistant, http_client, tool_result, user
from tests.model_server import Answer, calls

MARKER = "zqxwombatz"
PASSWORD = "correct horse"


class Staff:
    """The first admin, signed in to the dashboard. Paths start at the project."""

    def __init__(self, hub):
        self.client = http_client(hub.url, follow_redirects=True)
        link = hub.run("login_link").stdout.strip().removeprefix(hub.url)
        self.get(link)
        self.post(link, username="boss", password1=PASSWORD, password2=PASSWORD)

    def _address(self, path):
        return path if path.startswith("/") else f"/p/default/{path}"

    def get(self, path, **query):
        response = self.client.get(self._address(path), params=query or None)
        return response.raise_for_status()

    def post(self, path, /, files=None, **data):
        headers = {"X-CSRFToken": self.client.cookies["memoryhub-csrf"]}
        response = self.client.post(
            self._address(path), data=data, files=files, headers=headers
        )
        return response.raise_for_status()


def traces(hub, redis):
    """The places that hold the marker, or its entry in the keyword index."""
    places = {}
    for path in [*hub.home.rglob("*"), hub.log]:
        if path.is_file():
            places[str(path)] = path.read_bytes()
    if address := hub.environment.get("DATABASE_URL"):
        dump = [postgres_folder() / "pg_dump", address]
        places["pg_dump"] = subprocess.check_output(dump)
    client = Redis(port=redis.port)
    places["redis"] = b"".join(key + client.get(key) for key in client.scan_iter())

    code = encode_terms(index_terms(MARKER))
    needles = [MARKER.encode(), code.encode(), b"%d" % integers_of(code)]
    found = set()
    for name, content in places.items():
        if any(needle in content.lower() for needle in needles):
            found.add(name.rpartition("/")[2])
    return found


def chroma_records(hub):
    # Imported here, so that runs without this test don't wait for it.
    import chromadb

    settings = chromadb.config.Settings(anonymized_telemetry=False)
    client = chromadb.PersistentClient(str(hub.home / "chroma"), settings)
    return sum(collection.count() for collection in client.list_collections())


@pytest.fixture
def hub(new_hub, redis, model_server):
    return new_hub(
        REDIS_URL=redis.url, MEMORYHUB_STORE="chroma", OPENAI_BASE_URL=model_server.url
    )


@pytest.fixture
def api(hub):
    api = Api(hub.new_key(), hub.url)
    api.chat("I keep bees", "bystander")
    return api


@pytest.fixture
def staff(hub):
    return Staff(hub)


def plant_in_profile(api, who):
    email = f"{MARKER}@example.com"
    metadata = {MARKER: MARKER}
    api.post("users", user_id=who, name=f"Ann {MARKER}", email=email, metadata=metadata)


def plant_in_each_backend(api, who):
    """Returns the id of the last reply."""
    summarizing = {"summarize": True, "max_messages": 2, "instructions": "{{pet}}"}
    for backend in ("database", "memory", "redis"):
        api.post("agents", name=backend, backend=backend, **summarizing)
        where = {"user_id": who, "agent": backend, "session_id": f"{who}-{backend}"}
        for said in (f"I live in {MARKER}", f"Is {MARKER} far?", "Where do I live?"):
            key = f"{MARKER} {backend} {said}"
            body = {"message": said, **where}
            reply = api.send("POST", "chat", body, Idempotency_Key=key)
    return reply["message_id"]


def plant_through_a_model(api, model, who):
    api.post("agents", name="modelled", model="m")
    model.will(
        calls("set_variable", name="pet", value=MARKER),
        calls("recall", query=MARKER),
        f"Hi {MARKER}",
        Answer(MARKER, status=500),
    )
    facts = [
        {"fact": f"I own {MARKER}", "tags": [MARKER]},
        {"fact": f"Invented {MARKER} zeppelin fleet"},
    ]
    model.extractions.append(Answer(json.dumps({"facts": facts})))
    api.chat(f"I own {MARKER}", who, agent="modelled", wait=True)
    failing = {"message": MARKER, "user_id": who, "agent": "modelled"}
    api.error(502, "POST", "chat", failing)


def plant_in_messages(api, who):
    """Returns the id of the first."""
    function = {"name": "find", "arguments": json.dumps({"q": MARKER})}
    call = {"id": "call_1", "type": "function", "function": function}
    # Only an erasure takes out an image: a redacted phrase leaves it.
    url = f"data:image/png;base64,{who * 2000}"
    images = [{"type": "image_url", "image_url": {"url": url}}]
    first, _, result = api.append(
        f"{who}-own",
        user(
            [{"type": "text", "text": MARKER}, *images],
            name=MARKER,
            metadata={MARKER: 1},
            own=MARKER,
        ),
        assistant(None, tool_calls=[call]),
        tool_result(MARKER),
        user_id=who,
    )
    api.patch(f"messages/{result['id']}", content=f"Edited {MARKER}")
    return first["id"]


def plant_in_memories(api, who):
    fields = {"description": MARKER, "tags": [MARKER], "metadata": {"m": MARKER}}
    edited = api.remember(f"First {MARKER}", who, **fields)
    api.patch(f"memories/{edited['id']}", content=f"Second {MARKER}", reason=MARKER)
    deleted = api.remember(f"Deleted {MARKER}", who)
    api.delete(f"memories/{deleted['id']}")


def plant_in_other_requests(api, who):
    api.post("context", user_id=who, query=MARKER)
    api.search(MARKER, who)
    api.post("tokens", user_id=who)
    api.error(400, "GET", f"memories?{MARKER}=1")
    api.error(404, "GET", f"sessions/{MARKER}-missing/history")
    api.raw("GET", f"export?user_id={who}")


def plant_as_support(staff, reply_id):
    conversation = staff.get(f"messages/{reply_id}").url.path
    staff.post(f"{conversation}/notes", text=MARKER)
    staff.post(f"{conversation}/flag", reason=MARKER)
    staff.get("search", q=MARKER)


def plant_in_the_admin_site(staff):
    found = staff.get("/admin/memories/memory/", q="Second").text
    staff.post(
        re.search(r"/admin/memories/memory/\d+/change/", found)[0],
        content=f"Third {MARKER}",
        tags="[]",
        metadata="{}",
        read_mode="tool_calling",
        access="read",
        status="active",
    )


def plant_in_the_workbench(staff, reply_id):
    fork = staff.post(f"messages/{reply_id}/fork", note=MARKER).url.query.decode()
    staff.post(f"playground/send?{fork}", message=f"Is it {MARKER}?")
    step = {"say-0": "Where do I live?", "must_recall-0": MARKER}
    scenario = staff.post(f"scenarios/new?{fork}", name=MARKER, agent="redis", **step)
    staff.post(f"{scenario.url.path}/run")


def plant_in_an_upload(staff):
    content = json.dumps([{"user_id": MARKER, "messages": [user(MARKER)]}])
    upload = staff.post("settings/data", files={"file": (f"{MARKER}.json", content)})
    wait_for(lambda: "Would be added" in staff.get(upload.url.path).text, "the preview")


@pytest.fixture
def plant(api, staff, model_server):
    """Plants the marker for one user. Returns the id of a message that holds it."""

    def plant(who):
        plant_in_profile(api, who)
        reply_id = plant_in_each_backend(api, who)
        plant_through_a_model(api, model_server, who)
        message_id = plant_in_messages(api, who)
        plant_in_memories(api, who)
        plant_in_other_requests(api, who)
        plant_as_support(staff, reply_id)
        plant_in_the_admin_site(staff)
        plant_in_the_workbench(staff, reply_id)
        return message_id

    return plant


def test_an_erased_user_is_nowhere(hub, redis, api, staff, plant):
    plant(MARKER)
    plant_in_an_upload(staff)
    assert len(traces(hub, redis)) >= 3

    erasure = f"erasures/{api.post('erasures', user_id=MARKER, wait=True)['id']}"
    wait_for(lambda: api.get(erasure)["status"] == "complete", "the erasure")

    assert traces(hub, redis) == set()
    assert api.search("bees", "bystander", kinds=["memory"]) == ["I keep bees"]
    hub.stop()
    assert chroma_records(hub) == 1


def test_a_redacted_phrase_is_nowhere(hub, redis, api, plant):
    message_id = plant("ann")
    assert len(traces(hub, redis)) >= 2

    redaction = api.post(f"messages/{message_id}/redact", text=MARKER, wait=True)

    assert redaction["warnings"] == []
    assert traces(hub, redis) == set()
    assert api.said("ann-redis")[0] == "I live in [redacted]"
