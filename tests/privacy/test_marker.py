"""Plants a marker wherever a user's text or id can go, removes it, and looks for it in every byte."""

import json
import re
import subprocess

import chromadb
import httpx
import pytest
import redis as redis_client

from memoryhub.text.terms import encode_terms, index_terms
from scripts.services import postgres_folder, wait_for
from tests.clients import Api, assistant, tool_result, user
from tests.model_server import Answer, calls

MARKER = "zqxwombatz"


class Staff:
    def __init__(self, hub):
        self.client = httpx.Client(base_url=hub.url, follow_redirects=True, timeout=60)
        link = hub.run("login_link").stdout.strip()
        self.client.get(link)
        self.post(
            link, username="boss", password1="correct horse", password2="correct horse"
        )

    def get(self, path, **query):
        return self.client.get(
            path if path.startswith("/") else f"/p/default/{path}", params=query or None
        ).raise_for_status()

    def post(self, path, /, files=None, **data):
        address = (
            path
            if "/welcome/" in path or path.startswith("/")
            else f"/p/default/{path}"
        )
        headers = {"X-CSRFToken": self.client.cookies["memoryhub-csrf"]}
        return self.client.post(
            address, data=data, files=files, headers=headers
        ).raise_for_status()


def traces(hub, redis):
    """Where the word, or its entry in the keyword index, can still be found."""
    places = {
        str(path): path.read_bytes()
        for path in [*hub.home.rglob("*"), hub.log]
        if path.is_file()
    }
    if address := hub.environment.get("DATABASE_URL"):
        places["pg_dump"] = subprocess.check_output(
            [postgres_folder() / "pg_dump", address]
        )
    client = redis_client.Redis(port=redis.port)
    places["redis"] = b"".join(key + client.get(key) for key in client.scan_iter())
    needles = [MARKER.encode(), encode_terms(index_terms(MARKER)).encode()]
    return {
        name.rpartition("/")[2]
        for name, content in places.items()
        if any(needle in content.lower() for needle in needles)
    }


@pytest.fixture
def world(new_hub, redis, model_server):
    hub = new_hub(
        REDIS_URL=redis.url, MEMORYHUB_STORE="chroma", OPENAI_BASE_URL=model_server.url
    )
    api = Api(hub.new_key(), hub.url)
    api.chat("I keep bees", "bystander")
    return hub, api, Staff(hub)


def plant(api, staff, model, who):
    api.post(
        "users",
        user_id=who,
        name=f"Ann {MARKER}",
        email=f"{MARKER}@example.com",
        metadata={MARKER: MARKER},
    )
    for backend in ("database", "memory", "redis"):
        api.post(
            "agents",
            name=backend,
            backend=backend,
            summarize=True,
            max_messages=2,
            instructions="{{pet}}",
        )
        for said in (f"I live in {MARKER}", f"Is {MARKER} far?", "Where do I live?"):
            body = {
                "message": said,
                "user_id": who,
                "agent": backend,
                "session_id": f"{who}-{backend}",
            }
            reply = api.send(
                "POST", "chat", body, Idempotency_Key=f"{MARKER} {backend} {said}"
            )
    api.post("agents", name="modelled", model="m")
    model.will(
        calls("set_variable", name="pet", value=MARKER),
        calls("recall", query=MARKER),
        f"Hi {MARKER}",
        Answer(MARKER, status=500),
    )
    model.extractions.append(
        Answer(
            json.dumps(
                {
                    "facts": [
                        {"fact": f"I own {MARKER}", "tags": [MARKER]},
                        {"fact": f"Invented {MARKER} zeppelin fleet"},
                    ]
                }
            )
        )
    )
    api.chat(f"I own {MARKER}", who, agent="modelled", wait=True)
    api.error(
        502, "POST", "chat", {"message": MARKER, "user_id": who, "agent": "modelled"}
    )
    call = {
        "id": "call_1",
        "type": "function",
        "function": {"name": "find", "arguments": json.dumps({"q": MARKER})},
    }
    stored = api.append(
        f"{who}-own",
        user(MARKER, name=MARKER, metadata={MARKER: 1}, own=MARKER),
        assistant(None, tool_calls=[call]),
        tool_result(MARKER),
        user_id=who,
    )
    api.patch(f"messages/{stored[2]['id']}", content=f"Edited {MARKER}")
    api.post("context", user_id=who, query=MARKER)
    api.search(MARKER, who)
    api.post("tokens", user_id=who)
    api.error(400, "GET", f"memories?{MARKER}=1")
    api.error(404, "GET", f"sessions/{MARKER}-missing/history")
    memory = api.remember(
        f"First {MARKER}",
        who,
        description=MARKER,
        tags=[MARKER],
        metadata={"m": MARKER},
    )
    api.patch(f"memories/{memory['id']}", content=f"Second {MARKER}", reason=MARKER)
    api.delete(f"memories/{api.remember(f'Deleted {MARKER}', who)['id']}")
    api.raw("GET", f"export?user_id={who}")

    conversation = staff.get(f"messages/{reply['message_id']}").url.path
    staff.post(f"{conversation}/notes", text=MARKER)
    staff.post(f"{conversation}/flag", reason=MARKER)
    staff.get("search", q=MARKER)
    form = re.search(
        r"/admin/memories/memory/\d+/change/",
        staff.get("/admin/memories/memory/", q="Second").text,
    )[0]
    staff.post(
        form,
        content=f"Third {MARKER}",
        tags="[]",
        metadata="{}",
        read_mode="tool_calling",
        access="read",
        status="active",
    )
    fork = staff.post(
        f"messages/{reply['message_id']}/fork", note=MARKER
    ).url.query.decode()
    staff.post(f"playground/send?{fork}", message=f"Is it {MARKER}?")
    scenario = staff.post(
        f"scenarios/new?{fork}",
        name=MARKER,
        agent="redis",
        **{"say-0": "Where do I live?", "must_recall-0": MARKER},
    )
    staff.post(f"{scenario.url.path}/run")
    return stored[0]


def test_an_erased_user_is_nowhere(world, redis, model_server):
    hub, api, staff = world
    plant(api, staff, model_server, MARKER)
    upload = staff.post(
        "settings/data",
        files={
            "file": (
                f"{MARKER}.json",
                json.dumps([{"user_id": MARKER, "messages": [user(MARKER)]}]),
            )
        },
    )
    wait_for(lambda: "Would be added" in staff.get(upload.url.path).text, "the preview")
    assert len(traces(hub, redis)) >= 3
    erasure = api.post("erasures", user_id=MARKER, wait=True)
    wait_for(
        lambda: api.get(f"erasures/{erasure['id']}")["status"] == "complete",
        "the erasure",
    )
    assert traces(hub, redis) == set()
    assert api.search("bees", "bystander", kinds=["memory"]) == ["I keep bees"]
    hub.stop()
    assert chroma_records(hub) == 1


def chroma_records(hub):
    client = chromadb.PersistentClient(
        str(hub.home / "chroma"), chromadb.config.Settings(anonymized_telemetry=False)
    )
    return sum(collection.count() for collection in client.list_collections())


def test_a_redacted_phrase_is_nowhere(world, redis, model_server):
    hub, api, staff = world
    message = plant(api, staff, model_server, "ann")
    assert len(traces(hub, redis)) >= 2
    assert (
        api.post(f"messages/{message['id']}/redact", text=MARKER, wait=True)["warnings"]
        == []
    )
    assert traces(hub, redis) == set()
    assert api.said("ann-redis")[0] == "I live in [redacted]"
