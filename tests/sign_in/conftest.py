import pytest
from django.test import Client

from tests.sign_in.provider import Provider


@pytest.fixture(scope="session")
def running_provider():
    with Provider() as server:
        yield server


@pytest.fixture
def provider(running_provider, settings, project):
    for name, value in running_provider.settings.items():
        setattr(settings, name, value)
    return running_provider


@pytest.fixture
def passwords_off(provider, settings):
    settings.MEMORYHUB_PASSWORDS = False


@pytest.fixture
def arrive(provider):
    """Signs in at the provider and returns. `left` is the response that led there."""

    def go(email="sam@example.com", *, subject="sam", verified=True, left=None):
        provider.knows(subject, email, verified)
        left = left or Client().get("/sign-in/sso")
        address = left.get("Location") or left["Refresh"].partition("url=")[2]
        return left.client.get(provider.authorize(address, sub=subject))

    return go
