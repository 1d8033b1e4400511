"""Signatures, retries and receivers that misbehave, all on loopback."""

import ssl
from datetime import timedelta
from ipaddress import ip_address

import pytest
import standardwebhooks
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone

from memoryhub.webhooks import addresses, delivering, transport
from memoryhub.webhooks.models import Delivery, Webhook
from tests.webhooks.receiver import DRIP, NOISE, Receiver, deliver

LOOPBACK = ip_address("127.0.0.1")


@pytest.fixture
def owed(api, webhook):
    """One waiting delivery. Calling this gives it as it is stored now."""
    api.remember("I keep bees")
    return Delivery.objects.order_by("pk").first


def end_the_waits():
    Delivery.objects.update(due_at=timezone.now())
    Webhook.objects.update(paused_until=timezone.now())


def test_the_official_library_verifies_a_delivery(webhook, receiver, owed):
    deliver()
    (request,) = receiver.requests
    verifier = standardwebhooks.Webhook(webhook["secret"])
    assert verifier.verify(request.body, request.headers)["type"] == "memory.changed"
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verifier.verify(request.body + b" ", request.headers)


def test_a_retry_has_the_same_id_and_body_and_is_the_last(receiver, owed):
    for receiver.status in (500, 200, 200):
        end_the_waits()
        deliver()
    first, second = receiver.requests
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert first.body == second.body


def test_the_waits_grow_until_it_is_given_up(receiver, owed):
    receiver.status = 500
    waits = []
    for _ in delivering.WAITS:
        deliver()
        waits.append(owed().due_at - timezone.now())
        end_the_waits()
    assert waits == sorted(waits)
    assert owed().status == "pending"
    deliver()
    assert (owed().status, owed().result) == ("failed", "It answered 500.")


def test_retry_after_holds_back_the_whole_backlog(api, receiver, owed):
    api.remember("I like tea")
    receiver.status = 429
    receiver.answer_headers = {"Retry-After": "600"}
    deliver()
    assert len(receiver.requests) == 1
    assert owed().due_at > timezone.now() + timedelta(seconds=500)


def test_410_turns_the_webhook_off(api, receiver, owed):
    receiver.status = 410
    deliver()
    api.remember("I like tea")
    assert Delivery.objects.count() == 1
    assert api.all("webhooks")[0]["enabled"] is False


def test_a_redirect_is_not_followed(receiver, owed):
    with Receiver() as other:
        receiver.status = 307
        receiver.answer_headers = {"Location": other.url}
        deliver()
        assert other.requests == []
    assert "Redirects" in owed().result


def test_a_dripping_receiver_is_cut_off(receiver, owed, monkeypatch):
    monkeypatch.setattr(transport, "DEADLINE_SECONDS", 0.5)
    receiver.status = DRIP
    deliver()
    assert (owed().status, owed().result) == ("pending", "It didn't answer in time.")


def test_an_answer_that_is_not_http_is_not_quoted(receiver, owed):
    receiver.status = NOISE
    deliver()
    assert owed().result == "Its answer wasn't HTTP."


def test_an_address_that_is_no_longer_allowed_is_not_called(receiver, owed, settings):
    settings.MEMORYHUB_WEBHOOK_HOSTS = []
    deliver()
    assert receiver.requests == []
    assert "MEMORYHUB_WEBHOOK_HOSTS" in owed().result


def test_a_name_that_turns_private_is_not_called(api, receiver, settings, names):
    settings.MEMORYHUB_WEBHOOK_HOSTS = []
    api.post("webhooks", url=f"http://hooks.test:{receiver.server_port}")
    names["hooks.test"] = [LOOPBACK]
    api.remember("I keep bees")
    deliver()
    assert receiver.requests == []
    assert Delivery.objects.get().result == addresses.PRIVATE


def test_the_checked_address_is_called_under_the_urls_name(receiver, names):
    names["hooks.test"] = [LOOPBACK]
    host = f"hooks.test:{receiver.server_port}"
    assert transport.post(f"http://{host}/é?a=1", {}, "{}").is_success
    (request,) = receiver.requests
    assert (request.headers["Host"], request.path) == (host, "/%C3%A9?a=1")


def write_certificate(path, name):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(
        subject,
        subject,
        key.public_key(),
        1,
        timezone.now() - day,
        timezone.now() + day,
    )
    names = x509.SubjectAlternativeName([x509.DNSName(name)])
    certificate = builder.add_extension(names, False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(private + certificate.public_bytes(pem))


@pytest.mark.parametrize(
    ("name", "outcome"), [("hooks.test", "answered 204"), ("other.test", "certificate")]
)
def test_a_certificate_must_be_for_the_urls_name(
    settings, names, tmp_path, monkeypatch, name, outcome
):
    settings.MEMORYHUB_WEBHOOK_HOSTS = [name]
    names[name] = [LOOPBACK]
    write_certificate(tmp_path / "cert.pem", "hooks.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    monkeypatch.setattr(transport, "_tls", ssl.create_default_context)
    server = Receiver()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        answer = transport.post(f"https://{name}:{server.server_port}", {}, "{}")
    assert outcome in answer.description


def test_another_process_leaves_an_attempt_alone(receiver, owed, monkeypatch):
    post = transport.post

    def post_while_another_looks(*request):
        monkeypatch.undo()
        deliver()
        return post(*request)

    monkeypatch.setattr(transport, "post", post_while_another_looks)
    deliver()
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("status", "days", "is_kept"),
    [
        ("delivered", 6, True),
        ("delivered", 8, False),
        ("pending", 8, True),
        ("failed", 8, True),
        ("failed", 31, False),
    ],
)
def test_old_deliveries_are_pruned(owed, status, days, is_kept):
    Delivery.objects.update(
        status=status, created_at=timezone.now() - timedelta(days=days)
    )
    delivering.drop_old()
    assert Delivery.objects.exists() == is_kept
