"""How a server ends, and what is left for the next one."""

import threading

import pytest

from scripts.services import free_port, is_listening, postgres_folder, wait_for
from tests.clients import Api
from tests.model_server import Answer
from tests.photos import image_url, photo, showing


def test_sigterm_is_a_clean_stop(hub):
    assert hub.stop() == 0


@pytest.mark.sqlite
def test_sigterm_does_not_wait_for_a_stream(new_hub, model_server):
    hub = new_hub(MEMORYHUB_MODEL="m", OPENAI_BASE_URL=model_server.url)
    api = Api(hub.new_key(), hub.url)
    model_server.otherwise = Answer("Never ends", gate=threading.Event())
    headers = {"Authorization": f"Bearer {api.key}"}
    body = {"message": "Hi", "stream": True}
    with api.client.stream("POST", "/api/chat", json=body, headers=headers):
        assert hub.stop() is not None


@pytest.mark.sqlite
def test_no_child_outlives_its_parent(hub):
    hub.process.kill()
    wait_for(lambda: not is_listening(hub.port), "the port to close")


def test_the_memory_backend_is_volatile_and_wants_one_web_process(new_hub):
    hub = new_hub(AGENT_MEMORY_BACKEND="memory")
    api = Api(hub.new_key(), hub.url)
    api.chat("Hello", session_id="s")
    assert len(api.history("s")) == 2
    second = hub.run("serve", "--port", free_port(), check=False)
    assert "one web process" in second.stderr

    hub.kill()
    hub.start()

    assert api.history("s") == []
    assert len(api.said("s")) == 2


def test_a_backup_restores_into_an_empty_install_only(hub, remote, new_hub, tmp_path):
    remote.chat("My name is Alice", session_id="s")
    shown = showing(image_url(photo(size=300_000)))
    asked = remote.post("chat", messages=[shown], session_id="photo", user_id="ann")
    copy = new_hub(name="copy", start=False)
    path = f"{postgres_folder()}:{hub.environment['PATH']}"
    hub.environment["PATH"] = copy.environment["PATH"] = path
    backup = tmp_path / "backup.tar"
    hub.run("backup", backup)
    assert "not empty" in hub.run("restore", backup, check=False).stderr

    copy.run("restore", backup)
    copy.start()

    restored = Api(remote.key, copy.url)
    assert restored.transcript("s") == remote.transcript("s")
    assert "Alice" in restored.chat("What's my name?")["reply"]
    assert restored.transcript("photo")[0]["content"] == shown["content"]
    assert restored.get(f"contexts/{asked['context_id']}")["messages"][-1] == shown
