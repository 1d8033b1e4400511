"""The real program, started with an empty home and an empty database."""

import stat

import pytest

from scripts.services import Hub, wait_for
from tests.clients import Api, http_client


@pytest.fixture(scope="module")
def hub(new_module_hub):
    return new_module_hub(kind=Hub, migrated=False)


def test_the_log_says_where_things_are_and_how_to_get_in(hub):
    log = hub.log.read_text()
    for text in (hub.url, f"{hub.url}/welcome/", str(hub.home), "no language model"):
        assert text in log


def test_it_is_ready(hub):
    assert http_client(hub.url).get("/readyz").json() == {
        "status": "ready",
        "parts": {"database": "ready", "embedding_model": "ready"},
    }


def test_its_files_are_private(hub):
    for path in [hub.home, *hub.home.iterdir()]:
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path


def test_debugging_is_off(hub):
    assert "DEBUG" not in http_client(hub.url).get("/nothing").text


def test_an_unknown_host_is_told_the_setting(hub):
    response = http_client(hub.url).get("/", headers={"Host": "example.com"})
    assert "MEMORYHUB_ALLOWED_HOSTS" in response.text


def test_a_second_server_is_refused_the_port(hub):
    done = hub.run("serve", "--port", hub.port, check=False)
    assert "Choose another with --port" in done.stderr


def test_a_login_link_leads_to_it(hub):
    assert hub.run("login_link").stdout.startswith(f"{hub.url}/welcome/")


def test_no_migration_is_missing(hub):
    assert "No changes" in hub.run("makemigrations", "--check", "--dry-run").stdout


@pytest.mark.sqlite
def test_with_no_network_it_searches_by_keyword_and_catches_up_later(new_hub, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    hub = new_hub(kind=Hub, **offline)
    api = Api(hub.new_key(), hub.url)
    api.chat("My puppy is called Rex")
    answer = api.chat("What is my puppy called?")
    assert "Rex" in answer["reply"]
    assert "keywords only" in answer["warnings"][0]
    assert "keywords only" in hub.log.read_text()

    assert hub.stop() == 0
    for name in offline:
        del hub.environment[name]
    hub.start()
    wait_for(lambda: api.search("dog", kinds=["message"]), "the vectors")
