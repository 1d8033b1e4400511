import pytest

from memoryhub.core import health
from memoryhub.providers.chat.connect import model_at


@pytest.fixture(autouse=True)
def no_failing_parts(monkeypatch):
    monkeypatch.setattr(health, "_failures", {})


@pytest.fixture
def small(model_server):
    """A model at the scripted server, which needs no database."""
    return model_at(model_server.url, "small", "sk-quokka")
