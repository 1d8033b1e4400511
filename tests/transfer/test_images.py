"""Images come in with imports, and survive an export."""

import json

import pytest

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.conversations.models import Image, Message
from memoryhub.core import limits
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from memoryhub.workbench import sandbox
from tests.clients import assistant, content_of, user
from tests.photos import FORMS, data_url, encoded, image_url, photo, showing

PHOTO = photo()
ASKED = showing(image_url(PHOTO))


def exported(api, query=""):
    return content_of(api.raw("GET", f"export?{query}"))


@pytest.fixture
def reply(api):
    return api.post("chat", messages=[ASKED], user_id="ann", session_id="s")


def test_a_file_of_lines_may_open_with_a_large_photo(api, load):
    asked = showing(image_url(photo(7 * limits.MB)))
    first = {"session_id": "a", "user_id": "ann", "messages": [asked]}
    second = {"session_id": "b", "user_id": "ann", "messages": [user("Hello")]}
    assert load(f"{json.dumps(first)}\n{json.dumps(second)}\n").messages == 2
    assert api.said("a") == [asked["content"]]


@pytest.mark.parametrize("form", FORMS)
def test_importing_an_image_again_adds_nothing(load, form):
    record = {"user_id": "ann", "messages": [showing(form(PHOTO)), assistant("A bee")]}
    assert [load(record).messages for _ in range(2)] == [2, 0]
    assert Image.objects.count() == 1


@pytest.mark.parametrize("kind", ["json", "jsonl", "html"])
def test_an_export_holds_the_image_once(api, reply, kind):
    assert exported(api, f"user_id=ann&format={kind}").count(data_url(PHOTO)) == 1


def test_a_restored_project_has_its_images(api, api_for, actor, reply, tmp_path):
    sandbox.hand_over(actor, Message.objects.get(public_id=reply["message_id"]))
    path = tmp_path / "export.json"
    path.write_text(exported(api))
    project = ensure_project("other")
    import_file(system_actor(project, "test"), path, Options())
    other = api_for(project="other")
    question, answer = other.transcript("s")
    assert question["content"] == ASKED["content"]
    assert encoded(PHOTO) in str(other.get(f"contexts/{answer['context_id']}"))
    assert project.images.count() == 1


def test_an_old_export_does_not_bring_back_a_deleted_image(api, load, reply):
    export = exported(api)
    api.delete(f"messages/{api.transcript('s')[0]['id']}")
    load(export)
    assert not Image.objects.exists()
