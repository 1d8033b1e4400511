"""Fixtures for every suite. docs/development.md says which one to take."""

import gc
import os
import shutil
from functools import cache

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.cache import caches
from django.db import connection, transaction
from django.test import Client
from hypothesis import settings as hypothesis

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.keys import create_key
from memoryhub.accounts.models import Membership
from memoryhub.accounts.projects import ensure_project
from memoryhub.core import health
from memoryhub.providers.embeddings import local_encoder
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.server.startup import prepare
from memoryhub.stores import plugins
from scripts import services
from tests import suites
from tests.clients import Api
from tests.model_server import ModelServer
from tests.servers import POSTGRES_URL, Hubs

# Filled by migrations and by start-up, and the same for every test.
KEPT_TABLES = ("django_content_type", "auth_permission", "accounts_installation")

hypothesis.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=150, database=None
)
hypothesis.load_profile("quick")


# First, so that `-m` sees the markers.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    other_database = "sqlite" if POSTGRES_URL else "postgres"
    wanted = [item for item in items if not item.get_closest_marker(other_database)]
    suites.mark(wanted)
    items[:] = suites.slow_files_first(wanted)


def pytest_collection_finish():
    # What is loaded by now lasts for the whole run, so none of it is garbage.
    gc.freeze()


def need(found, name):
    """Skips the test if a program is missing. In CI, fails it."""
    if found:
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not installed.")
    pytest.skip(f"{name} is not installed.")


@pytest.fixture(scope="session")
def _database_access(django_db_blocker):
    django_db_blocker.unblock()


@pytest.fixture(scope="session")
def _thrifty_embedding():
    """Keeps the real model on one thread, and asks it only once for the same texts."""
    encode_once = cache(local_encoder.OnnxEncoder.encode)

    def encode(encoder, texts):
        return list(encode_once(encoder, tuple(texts)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local_encoder, "THREADS", 1)
        patch.setattr(local_encoder.OnnxEncoder, "encode", encode)
        yield


@pytest.fixture(scope="session")
def _migrated(_database_access, _thrifty_embedding):
    prepare()
    embedder().load()
    assert embedder().state == "ready", (
        "The tests need the embedding model, which could not be downloaded."
    )


@pytest.fixture
def project(_migrated, settings):
    """Empties the tables. Tests commit for real, since much happens on commit."""
    statements = [
        f"DELETE FROM {model._meta.db_table}"
        for model in apps.get_models(include_auto_created=True)
        if model._meta.db_table not in KEPT_TABLES
    ]
    if POSTGRES_URL:
        # In one round trip.
        statements = ["; ".join(statements)]
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
    for state in (health._failures, plugins._instances, caches["default"]):
        state.clear()
    shutil.rmtree(settings.MEMORYHUB_HOME / "uploads", ignore_errors=True)
    return ensure_project()


@pytest.fixture
def actor(project):
    return system_actor(project, "test")


@pytest.fixture
def api_for(project):
    """Makes a key, and returns a client that calls this process with it."""

    def make(scope="admin", project="default", **options):
        maker = system_actor(ensure_project(project), "test")
        return Api(create_key(maker, name=f"{scope} key", scope=scope, **options))

    return make


@pytest.fixture
def api(api_for):
    return api_for()


@pytest.fixture
def signed_in(project):
    """Makes a member of staff with some roles, and returns their test client."""

    def sign_in(*roles, project="default", name=None):
        person = User.objects.create_user(
            name or "-".join([project, *roles]),
            password="a long password",
            is_staff=True,
        )
        Membership.objects.create(
            project=ensure_project(project), staff=person, roles=list(roles)
        )
        client = Client()
        client.force_login(person, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server, settings):
    """Makes the scripted server the default chat model."""
    settings.MEMORYHUB_MODEL = "scripted"
    settings.OPENAI_BASE_URL = model_server.url
    return model_server


@pytest.fixture
def redis(settings):
    need(services.redis_program(), "Redis")
    with services.Redis() as server:
        history = settings.CACHES["history"] | {"LOCATION": server.url}
        settings.CACHES = settings.CACHES | {"history": history}
        yield server


@pytest.fixture
def new_hub(tmp_path, _database_access):
    """Makes real servers, which stop when the test ends."""
    with Hubs(tmp_path) as hubs:
        yield hubs.make


@pytest.fixture(scope="module")
def new_module_hub(tmp_path_factory, _database_access):
    """Makes real servers that the tests of one file share."""
    with Hubs(tmp_path_factory.mktemp("hubs")) as hubs:
        yield hubs.make


@pytest.fixture
def hub(new_hub):
    return new_hub()


@pytest.fixture
def remote(hub):
    """A client for `hub`, with an admin key."""
    return Api(hub.new_key(), hub.url)
