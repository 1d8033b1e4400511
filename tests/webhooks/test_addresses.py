"""Which addresses may be called. Nothing here connects, or looks a name up."""

from contextlib import suppress
from ipaddress import ip_address

import pytest
from django.core.exceptions import ImproperlyConfigured
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis
from hypothesis import strategies as st

from memoryhub.core import environment
from memoryhub.core.errors import Invalid
from memoryhub.core.hosts import is_public, literal_address
from memoryhub.webhooks.addresses import may_call, parse

NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1
    192.0.0.100 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fc00::1 fec0::1 ff0e::1 ::127.0.0.1 ::ffff:10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
    2130706433 0x7f.1 0177.0.0.1 127.1
""".split()


@pytest.mark.parametrize("host", NOT_PUBLIC)
def test_an_address_is_not_public_however_it_is_written(host):
    assert not is_public(literal_address(host))


@pytest.mark.parametrize(
    "host", ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::5db8:1"]
)
def test_a_public_address(host):
    assert is_public(literal_address(host))


@pytest.mark.parametrize(
    ("entry", "url", "address", "allowed"),
    [
        ("Hooks.Internal", "http://hooks.internal./", "10.0.0.1", True),
        ("hooks.internal", "http://a.hooks.internal/", "10.0.0.1", False),
        ("10.1.0.0/16", "http://any.example/", "10.1.2.3", True),
        ("10.1.0.0/16", "http://any.example/", "10.2.0.1", False),
        ("127.0.0.1:9000", "http://127.0.0.1:9000/", "127.0.0.1", True),
        ("127.0.0.1:9000", "http://127.0.0.1:9001/", "127.0.0.1", False),
        ("[::1]:443", "https://[::1]/", "::1", True),
        ("::1", "http://localhost/", "127.0.0.1", False),
    ],
)
def test_the_setting_allows_only_what_it_names(settings, entry, url, address, allowed):
    settings.MEMORYHUB_WEBHOOK_HOSTS = [entry]
    assert may_call(parse(url), ip_address(address)) == allowed


@pytest.mark.parametrize("value", ["*", "http://hooks.internal", "a b", "10.0.0.0/40"])
def test_a_bad_setting_is_refused_by_name(monkeypatch, value):
    monkeypatch.setenv("MEMORYHUB_WEBHOOK_HOSTS", value)
    with pytest.raises(ImproperlyConfigured, match="MEMORYHUB_WEBHOOK_HOSTS must be"):
        environment.hosts("MEMORYHUB_WEBHOOK_HOSTS")


@pytest.mark.parametrize(
    "url",
    [
        "a.example/hook",
        "ftp://a.example",
        "http://",
        "http://[::1",
        "http://a.example:99999",
        "http://a..example",
        "http://me:secret@a.example",
        "http://a.example/\r\nX: y",
        "http://a.example/" + "a" * 2000,
    ],
)
def test_a_bad_url_is_refused(url):
    with pytest.raises(Invalid):
        parse(url)


@hypothesis(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["", "http://", "http://[", "https://a.example/"]), st.text())
def test_any_text_is_refused_or_fit_for_a_request(start, rest):
    with suppress(Invalid):
        receiver = parse(start + rest)
        assert (receiver.host + receiver.path).isascii()
