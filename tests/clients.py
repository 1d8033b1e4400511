"""The API as a client sees it, in process or over a socket."""

import json
from urllib.parse import quote

import httpx
from django.test import Client


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def tool_call(call_id="call_1", name="look_up"):
    function = {"name": name, "arguments": "{}"}
    call = {"id": call_id, "type": "function", "function": function}
    return assistant(None, tool_calls=[call])


def tool_result(content="42", call_id="call_1"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def content_of(response):
    if getattr(response, "streaming", False):
        return b"".join(response.streaming_content).decode()
    return response.content.decode()


def events(text):
    """The name and the data of each server-sent event."""
    found = []
    for block in text.strip().split("\n\n"):
        fields = dict(line.split(": ", 1) for line in block.splitlines())
        found.append((fields["event"], json.loads(fields["data"])))
    return found


def http_client(url, **options):
    """A client for a test's own server."""
    # Those servers speak plain HTTP, and loading the certificates takes a while.
    return httpx.Client(
        base_url=url, timeout=120, trust_env=False, verify=False, **options
    )


def _encoded(body):
    if body is None:
        return b""
    if isinstance(body, bytes):
        return body
    return json.dumps(body).encode()


def _session_path(session_id):
    return f"sessions/{quote(session_id, safe='')}"


class Api:
    """Calls a real server if it is given a URL, and otherwise this process."""

    def __init__(self, key, url=None):
        self.key = key
        self.url = url
        if url:
            self.client = http_client(url)
        else:
            self.client = Client()

    def raw(self, method, path, body=None, **given_headers):
        """Returns the response, whatever its status. Paths start at /api/v1/."""
        if not path.startswith("/"):
            path = f"/api/v1/{path}"
        content = _encoded(body)
        headers = {"Authorization": f"Bearer {self.key}"}
        for name, value in given_headers.items():
            headers[name.replace("_", "-")] = value
        if self.url:
            return self.client.request(method, path, content=content, headers=headers)
        return self.client.generic(
            method, path, content, "application/json", headers=headers
        )

    def send(self, method, path, body=None, **headers):
        response = self.raw(method, path, body, **headers)
        assert response.status_code < 300, content_of(response)
        return json.loads(content_of(response) or "null")

    def error(self, status, method, path, body=None, **headers):
        response = self.raw(method, path, body, **headers)
        assert response.status_code == status, content_of(response)
        return response.json()["error"]

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, /, **body):
        return self.send("POST", path, body)

    def patch(self, path, /, **body):
        return self.send("PATCH", path, body)

    def delete(self, path):
        return self.send("DELETE", path)

    def all(self, path):
        """The rows of every page of a list."""
        rows = []
        while path:
            page = self.get(path)
            rows += page["results"]
            _, _, path = (page["next"] or "").partition("/api/v1/")
        return rows

    def chat(self, message, user_id="ann", **fields):
        return self.post("chat", message=message, user_id=user_id, **fields)

    def append(self, session_id, *messages, user_id="ann", wait=True, **fields):
        path = f"{_session_path(session_id)}/messages"
        page = self.post(path, messages=messages, user_id=user_id, wait=wait, **fields)
        return page["results"]

    def transcript(self, session_id):
        return self.all(f"{_session_path(session_id)}/messages")

    def said(self, session_id):
        return [message.get("content") for message in self.transcript(session_id)]

    def history(self, session_id, query=""):
        return self.get(f"{_session_path(session_id)}/history?{query}")["messages"]

    def memories(self, user_id="ann", status="active"):
        """Oldest first."""
        return self.all(f"memories?user_id={quote(user_id)}&status={status}")[::-1]

    def facts(self, user_id="ann", status="active"):
        return [memory["content"] for memory in self.memories(user_id, status)]

    def remember(self, content, user_id="ann", **fields):
        return self.post("memories", content=content, user_id=user_id, **fields)

    def search(self, query, user_id="ann", **fields):
        hits = self.post("search", query=query, user_id=user_id, **fields)["results"]
        return [hit["content"] for hit in hits]

    def prompt(self, query, user_id="ann", **fields):
        context = self.post("context", query=query, user_id=user_id, **fields)
        return context["messages"][0]["content"]
