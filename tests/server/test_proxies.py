"""Who is locked out after five wrong passwords."""

import pytest
from django.test import Client, RequestFactory

from memoryhub.server.proxies import client_address


def sign_in(password, forwarded):
    form = {"username": "ada", "password": password}
    return Client().post("/sign-in", form, headers={"X-Forwarded-For": forwarded})


@pytest.fixture
def guessed_at(signed_in):
    """Makes Ada, and guesses her password five times from one address."""

    def guess():
        signed_in("admin", name="ada")
        for number in range(5):
            sign_in("wrong", f"198.51.100.{number}, 192.0.2.1")

    return guess


def test_behind_a_trusted_proxy_only_the_guesser_is_locked_out(settings, guessed_at):
    settings.MEMORYHUB_TRUSTED_PROXIES = 1
    guessed_at()
    assert sign_in("a long password", "192.0.2.1").status_code == 429
    assert sign_in("a long password", "192.0.2.2").status_code == 302


def test_by_default_a_forwarded_address_escapes_no_lock(guessed_at):
    guessed_at()
    assert sign_in("a long password", "192.0.2.2").status_code == 429


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (2, "192.0.2.1, 192.0.2.2,192.0.2.3", "192.0.2.2"),
        (1, "192.0.2.1:4711", "192.0.2.1"),
        (1, "[2001:DB8::1]:4711", "2001:db8::1"),
        (1, "2001:db8::1", "2001:db8::1"),
        (2, "192.0.2.1", "127.0.0.1"),
        (1, "unknown", "127.0.0.1"),
        (1, "", "127.0.0.1"),
    ],
)
def test_the_address_is_counted_from_the_right(settings, proxies, forwarded, address):
    settings.MEMORYHUB_TRUSTED_PROXIES = proxies
    request = RequestFactory().get("/", headers={"X-Forwarded-For": forwarded})
    assert client_address(request) == address
