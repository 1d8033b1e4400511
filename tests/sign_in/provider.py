"""A real OpenID Connect provider on loopback."""

import re
import threading

import oidc_provider_mock
from werkzeug.serving import make_server

from tests.clients import http_client


def without_links(response):
    """Its pages name a stylesheet on a CDN, which no test may fetch."""
    if response.mimetype == "text/html":
        response.data = re.sub(rb"<link\b[^>]*>", b"", response.data)
    return response


class Provider:
    def __init__(self):
        app = oidc_provider_mock.app(require_nonce=True)
        app.after_request(without_links)
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.client = http_client(self.url)
        self.settings = {
            "MEMORYHUB_OIDC_ISSUER": self.url,
            "MEMORYHUB_OIDC_CLIENT_ID": "memoryhub",
            "MEMORYHUB_OIDC_CLIENT_SECRET": "a secret",
        }

    def __enter__(self):
        serve = self.server.serve_forever
        threading.Thread(target=serve, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()
        self.client.close()

    def knows(self, subject, email, verified=True):
        claims = {"email": email, "email_verified": verified}
        self.client.put(f"/users/{subject}", json=claims).raise_for_status()

    def authorize(self, address, **form):
        """Answers the provider's form. Returns where it sends the browser."""
        return self.client.post(address, data=form).headers["Location"]
