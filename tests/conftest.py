import os
import shutil
from contextlib import ExitStack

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
from memoryhub.providers.embeddings import embedder
from memoryhub.server.startup import prepare
from memoryhub.stores import plugins
from scripts import services
from tests.clients import Api
from tests.model_server import ModelServer

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")

hypothesis.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=150, database=None
)
hypothesis.load_profile("quick")


def pytest_collection_modifyitems(items):
    items[:] = [
        item
        for item in items
        if not item.get_closest_marker("sqlite" if POSTGRES_URL else "postgres")
    ]


def need(found, name):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{name} is not installed."
        )
    return found


@pytest.fixture(scope="session")
def _migrated(django_db_blocker):
    django_db_blocker.unblock()
    prepare()
    embedder().load()
    assert embedder().state == "ready", (
        "The tests need the embedding model, which could not be downloaded."
    )


@pytest.fixture
def project(_migrated, settings):
    """Tests commit for real, since much happens on commit. Each starts from empty tables."""
    with transaction.atomic(), connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            if model._meta.db_table not in (
                "django_content_type",
                "auth_permission",
                "accounts_installation",
            ):
                cursor.execute(f"DELETE FROM {model._meta.db_table}")
    for state in (health._failures, plugins._instances, caches["default"]):
        state.clear()
    shutil.rmtree(settings.MEMORYHUB_HOME / "uploads", ignore_errors=True)
    return ensure_project()


@pytest.fixture
def actor(project):
    return system_actor(project, "test")


@pytest.fixture
def api_for(project):
    def make(scope="admin", project="default", **options):
        return Api(
            create_key(
                system_actor(ensure_project(project), "test"),
                name=f"{scope} key",
                scope=scope,
                **options,
            )
        )

    return make


@pytest.fixture
def api(api_for):
    return api_for()


@pytest.fixture
def signed_in(project):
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
    server = ModelServer()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def model(model_server, settings):
    settings.MEMORYHUB_MODEL, settings.OPENAI_BASE_URL = "scripted", model_server.url
    return model_server


@pytest.fixture
def redis(settings):
    need(services.redis_program(), "Redis")
    with services.Redis() as server:
        settings.CACHES = settings.CACHES | {
            "history": settings.CACHES["history"] | {"LOCATION": server.url}
        }
        yield server


@pytest.fixture
def new_hub(tmp_path):
    """Real server processes, on the database that this pass is for."""
    with ExitStack() as stack:

        def make(*arguments, name="hub", start=True, kind=services.Hub, **settings):
            if POSTGRES_URL and "DATABASE_URL" not in settings:
                settings["DATABASE_URL"] = services.new_database(POSTGRES_URL)
            hub = kind(tmp_path / name, *arguments, **settings)
            stack.callback(hub.close)
            if start:
                hub.start()
            return hub

        yield make


@pytest.fixture
def hub(new_hub):
    return new_hub()


@pytest.fixture
def remote(hub):
    return Api(hub.new_key(), hub.url)
