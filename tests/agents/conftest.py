import pytest

from memoryhub.agents.connections import save_connection
from tests.model_server import ModelServer


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


@pytest.fixture
def fallback(settings):
    """The server at OPENAI_BASE_URL, with no MEMORYHUB_MODEL."""
    server = ModelServer()
    settings.OPENAI_BASE_URL = server.url
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def private(actor, model_server):
    return save_connection(actor, name="private", base_url=model_server.url, model="m")


@pytest.fixture
def rolled_back(api, admin, project):
    """The address of an agent whose version 2 was published, and then rolled back."""
    api.patch(
        "agents/assistant", instructions="Bad {{tone}}", variables={"tone": "rude"}
    )
    api.chat("Hello")
    address = f"/p/default/agents/{project.agents.get().pk}"
    admin.post(f"{address}/publish/1", follow=True)
    return address
