"""An erasure reaches every object that a program handed over, or stays running."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command

from memoryhub import Agent, Memory
from memoryhub.privacy import eraser
from memoryhub.stores import plugins
from memoryhub.stores.models import HeldCopy
from tests.plugins import (
    AsyncWordStore,
    ClientStore,
    DictHistory,
    FileHistory,
    FileStore,
    WordStore,
)


@pytest.fixture(autouse=True)
def restart(project, settings):
    """Forgets the objects, as the end of a script does."""
    backends = dict(settings.AGENT_MEMORY_BACKENDS)
    stores = dict(settings.MEMORYHUB_STORES)

    def forget_objects():
        plugins._instances.clear()
        settings.AGENT_MEMORY_BACKENDS = dict(backends)
        settings.MEMORYHUB_STORES = dict(stores)

    forget_objects()
    return forget_objects


@pytest.fixture(params=["store", "backend", "store on a client"])
def kept_in(request, tmp_path):
    def make(name):
        if request.param == "store":
            return FileStore(tmp_path / name)
        if request.param == "backend":
            return FileHistory(tmp_path / name)
        return ClientStore(lambda: tmp_path / name)

    return make


def say(text, given, user_id="ann"):
    if hasattr(given, "save"):
        Agent("helper", memory=given).run(text, user_id=user_id)
    else:
        Memory(backend=given, user_id=user_id).add("user", text)


def offer(given):
    say("Hello", given, user_id="bob")


def erase(api):
    return api.post("erasures", user_id="ann", wait=True)["status"]


def status(api):
    eraser.resume_all()
    return api.all("erasures")[0]["status"]


def record_as_the_first_release_did():
    HeldCopy.objects.all().delete()
    migration = import_module("memoryhub.stores.migrations.0003_find_held_copies")
    migration.find_copies(apps, None)


@pytest.mark.parametrize(
    "classes",
    [(WordStore, WordStore), (WordStore, AsyncWordStore), (DictHistory, DictHistory)],
)
def test_two_objects_are_both_cleared(api, classes):
    first, second = (kind() for kind in classes)
    say("I keep bees", first)
    say("I like tea", second)
    assert first.entries and second.entries
    assert erase(api) == "complete"
    assert (first.entries, second.entries) == ({}, {})
    assert not HeldCopy.objects.exists()


def test_an_erasure_waits_for_each_place_after_a_restart(api, restart, kept_in):
    say("I keep bees", kept_in("a"))
    say("I keep bees", kept_in("b"))
    restart()
    assert erase(api) == "running"
    offer(kept_in("b"))
    assert status(api) == "running"
    restart()
    offer(kept_in("a"))
    assert status(api) == "complete"
    assert "bees" not in str([kept_in("a").entries, kept_in("b").entries])


def test_an_object_of_another_place_does_not_end_the_wait(api, restart, kept_in):
    say("I keep bees", kept_in("a"))
    restart()
    offer(kept_in("b"))
    assert erase(api) == "running"


def test_objects_of_one_place_stand_in_for_each_other(api, restart, kept_in):
    for text in ("I keep bees", "I like tea"):
        say(text, kept_in("a"))
        say(text, kept_in("a"))
        restart()
    offer(kept_in("a"))
    assert erase(api) == "complete"
    assert "bees" not in str(kept_in("a").entries)


def test_an_object_that_ended_with_its_script_is_not_waited_for(api, restart):
    say("I keep bees", WordStore())
    restart()
    assert erase(api) == "running"
    offer(WordStore())
    assert status(api) == "complete"


def test_copies_from_the_first_release_are_waited_for(api, restart, kept_in):
    say("I keep bees", kept_in("a"))
    restart()
    record_as_the_first_release_did()
    offer(kept_in("b"))
    assert erase(api) == "running"
    offer(kept_in("a"))
    assert status(api) == "complete"
    assert "bees" not in str(kept_in("a").entries)


def test_forgetting_a_class_ends_the_wait_for_all_its_objects(api, restart, kept_in):
    say("I keep bees", kept_in("a"))
    say("I keep bees", kept_in("b"))
    restart()
    assert erase(api) == "running"
    call_command("forget_store", f"python-{type(kept_in('a')).__name__}")
    assert status(api) == "complete"


def test_forgetting_one_class_leaves_the_wait_for_another(api, restart, tmp_path):
    say("I keep bees", FileStore(tmp_path / "a"))
    say("Hello", WordStore())
    restart()
    call_command("forget_store", "python-WordStore")
    assert erase(api) == "running"
