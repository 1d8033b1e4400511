"""The settings for signing in, as a start reads them."""

import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from memoryhub.core import environment
from scripts.services import ROOT

PROVIDER = {
    "OIDC_ISSUER": "https://id.test",
    "OIDC_CLIENT_ID": "memoryhub",
    "OIDC_CLIENT_SECRET": "a secret",
}


@pytest.fixture
def read(monkeypatch):
    def read_settings(values):
        monkeypatch.setattr(environment, "load_file", lambda path: None)
        for name, value in values.items():
            monkeypatch.setenv(f"MEMORYHUB_{name}", value)
        return runpy.run_path(str(ROOT / "memoryhub/settings.py"))

    return read_settings


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"PASSWORDS": "off"}, "PASSWORDS must be on unless MEMORYHUB_OIDC_ISSUER"),
        (PROVIDER | {"OIDC_CLIENT_SECRET": ""}, "OIDC_CLIENT_SECRET must be set"),
        (PROVIDER | {"OIDC_ISSUER": "http://id.test"}, "starts with https://"),
        ({"SESSION_HOURS": "0"}, "SESSION_HOURS must be a whole number"),
        ({"SESSION_HOURS": "999999999"}, "SESSION_HOURS must be at most"),
    ],
)
def test_settings_that_cannot_work_stop_the_start(read, values, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        read(values)


def test_with_passwords_off_no_backend_holds_their_sessions(read):
    found = read(PROVIDER | {"PASSWORDS": "off"})
    assert found["BACKEND_WITH_PASSWORD"] not in found["AUTHENTICATION_BACKENDS"]
