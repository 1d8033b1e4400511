import re

import pytest

from memoryhub.agents.connections import save_connection
from memoryhub.agents.models import ModelConnection
from tests.clients import content_of
from tests.dashboard.pages import form_in
from tests.model_server import Answer, calls

MODELS = "/p/default/settings/models"
NOTHING_LEAVES = "sends no text to any model server"
NO_TOOLS = Answer("No endpoints found that support tool use.", status=404)


@pytest.fixture
def private(actor, model_server):
    return save_connection(actor, name="private", base_url=model_server.url, model="m")


def test_a_new_installation_says_that_nothing_leaves(admin):
    assert NOTHING_LEAVES in admin.get(MODELS).text


def test_an_agents_own_connection_is_listed(api, admin, private, model_server):
    api.post("agents", name="helper", model="private")
    page = admin.get(MODELS).text
    assert "The agent helper" in page
    assert f"m at 127.0.0.1:{model_server.server_port}" in page
    assert NOTHING_LEAVES not in page


@pytest.mark.parametrize("setting", ["OPENAI_BASE_URL", "MEMORYHUB_EMBEDDING_URL"])
def test_a_servers_address_is_listed_without_its_password(
    admin, settings, model_server, setting
):
    host = f"127.0.0.1:{model_server.server_port}"
    setattr(settings, setting, f"http://me:quokka@{host}/v1")
    page = admin.get(MODELS).text
    assert host in page
    assert "quokka" not in page
    assert NOTHING_LEAVES not in page


def test_removing_the_default_says_what_takes_its_place(admin, actor, model):
    default = save_connection(
        actor, name="own", base_url=model.url, model="m", is_default=True
    )
    assert "scripted at 127.0.0.1" in admin.get(f"{MODELS}/{default.pk}/delete").text


@pytest.mark.parametrize("answer", ["", " \n"])
def test_an_empty_answer_fails_the_test(admin, private, model_server, answer):
    model_server.will(answer)
    result = admin.post(f"{MODELS}/{private.pk}/test").text
    assert "empty" in result
    assert "It works" not in result


def test_two_edits_of_one_connection_are_merged(admin, private):
    mine = form_in(admin.get(f"{MODELS}/{private.pk}"), "model")
    theirs = form_in(admin.get(f"{MODELS}/{private.pk}"), "model")
    theirs.send(model="bigger")
    form_in(mine.send(name="ours"), "model").send()
    private.refresh_from_db()
    assert (private.name, private.model) == ("ours", "bigger")


@pytest.fixture
def with_key(admin, model_server):
    """The address of a default model that was connected with a key."""
    form = form_in(admin.get(f"{MODELS}/new"), "api_key")
    form.send(
        name="m",
        model="m",
        base_url=model_server.url,
        api_key="sk-quokka",
        is_default="on",
    )
    return f"{MODELS}/{ModelConnection.objects.get().pk}"


def test_the_key_is_sent_with_a_test_and_with_a_chat(
    api, admin, with_key, model_server
):
    assert "It works" in admin.post(f"{with_key}/test").text
    assert api.chat("Hi")["reply"] == "Fine."
    assert set(model_server.keys) == {"Bearer sk-quokka"}


def test_the_key_is_not_sent_to_a_new_address(admin, with_key, model_server):
    form = form_in(admin.get(with_key), "api_key")
    page = form.send(base_url=f"{model_server.url}/other")
    assert "never sent to a new address" in page.text


def test_the_key_is_encrypted_and_never_shown(api, admin, with_key):
    assert "quokka" not in str(ModelConnection.objects.values()[0])
    assert "quokka" not in admin.get(with_key).text
    assert "quokka" not in content_of(api.raw("GET", "export"))


def verdicts(page):
    return re.findall(
        r'<dt>([\w ]+)</dt>\s*<dd>\s*<span class="[^"]+">(\w+)', page.text
    )


def test_the_test_says_what_the_model_can_do(admin, private, model_server):
    model_server.will("OK", "OK", calls("get_weather"), "Warm", '{"answer": "Red"}')
    assert verdicts(admin.post(f"{MODELS}/{private.pk}/test")) == [
        ("Chat", "Yes"),
        ("Streaming", "Yes"),
        ("Tools", "Yes"),
        ("Structured output", "Yes"),
    ]


def test_the_test_tells_a_lack_from_a_busy_server(admin, model):
    model.refuses = {"tools": NO_TOOLS, "stream_options": Answer(status=429)}
    page = admin.post(f"{MODELS}/test")
    assert [verdict for _, verdict in verdicts(page)] == ["Yes", "Unknown", "No", "No"]
    assert NO_TOOLS.text in page.text


@pytest.mark.parametrize("change", ["test", "edit"])
def test_a_refusal_is_kept_until_the_connection_is_tested_or_edited(
    api, admin, with_key, model_server, change
):
    model_server.will(NO_TOOLS)
    api.chat("Hi")
    assert "refused tools" in api.chat("Hi")["warnings"][0]
    assert ["tools" in body for body in model_server.requests] == [True, False, False]
    if change == "test":
        admin.post(f"{with_key}/test")
    else:
        form_in(admin.get(with_key), "model").send()
    api.chat("Hi")
    assert "tools" in model_server.requests[-1]


def test_the_servers_models_are_listed_with_the_saved_key(
    admin, with_key, model_server
):
    page = admin.post(with_key, {"list_models": 1, "base_url": model_server.url})
    assert '<option value="scripted">' in page.text
    assert model_server.keys == ["Bearer sk-quokka"]


def test_listing_sends_the_saved_key_to_no_new_address(admin, with_key, model_server):
    other = f"{model_server.url}/other"
    page = admin.post(with_key, {"list_models": 1, "base_url": other})
    assert "never sent to a new address" in page.text
    assert model_server.keys == []
