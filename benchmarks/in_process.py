"""The API of a fresh installation, called in this process. For scores, not times."""

import io
import json
import logging
import os
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar
from unittest import mock

import django
from django.core.management import call_command
from django.test import Client

from scripts.services import ROOT
from scripts.services.hubs import OUR_SETTINGS

Item = TypeVar("Item")
Json = dict[str, Any]


class Api(Protocol):
    def get(self, path: str) -> Any: ...

    def post(self, path: str, /, **body: Any) -> Any: ...

    def delete(self, path: str) -> Any: ...


class LocalApi:
    """Goes through the middleware and the views, without a socket."""

    def __init__(self, key: str) -> None:
        headers = {"Authorization": f"Bearer {key}", "Host": "localhost"}
        self._client = Client(headers=headers)

    def _send(self, method: str, path: str, body: str = "") -> Any:
        answer = self._client.generic(
            method, f"/api/v1/{path}", body, "application/json"
        )
        if answer.status_code >= 300:
            raise RuntimeError(f"{method} {path}: {answer.content[:300]!r}")
        return answer.json() if answer.content else None

    def get(self, path: str) -> Any:
        return self._send("GET", path)

    def post(self, path: str, /, **body: Any) -> Any:
        return self._send("POST", path, json.dumps(body))

    def delete(self, path: str) -> Any:
        return self._send("DELETE", path)


def scoring_options(description: str | None, *, halves: bool = True) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    if halves:
        parser.add_argument(
            "--only", choices=["even", "odd"], help="score these items, counting from 0"
        )
    parser.add_argument("--misses", action="store_true", help="list what went wrong")
    parser.add_argument(
        "--checkout", type=Path, default=ROOT, help="measure another checkout's code"
    )
    parser.add_argument("--embedding-model", default="", help="a name, or none")
    parser.add_argument("--embedding-url", default="", help="the server that has it")
    return parser


def chosen(items: Sequence[Item], only: str | None) -> Sequence[Item]:
    if only == "even":
        return items[0::2]
    if only == "odd":
        return items[1::2]
    return items


def _use_settings(home: str, given: Namespace) -> None:
    for name in list(os.environ):
        if name.startswith(OUR_SETTINGS):
            del os.environ[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
    os.environ["MEMORYHUB_HOME"] = home
    os.environ["MEMORYHUB_EMBEDDING_MODEL"] = given.embedding_model
    os.environ["MEMORYHUB_EMBEDDING_URL"] = given.embedding_url


@contextmanager
def fresh_api(
    given: Namespace, *, home: str | None = None, for_recall: bool = False
) -> Iterator[Api]:
    """Sets Django up, so a process can do this once. A `home` is kept afterwards."""
    sys.path.insert(0, str(given.checkout.resolve()))
    with (
        tempfile.TemporaryDirectory() as throwaway,
        # A developer's .env file doesn't apply.
        mock.patch("memoryhub.core.environment.load_file"),
        # More threads for the embedding model would only spin between short texts.
        mock.patch("os.cpu_count", return_value=1),
        ExitStack() as later,
    ):
        _use_settings(home or throwaway, given)
        django.setup()
        logging.disable(logging.INFO)
        if given.checkout == ROOT and not for_recall:
            # Only search needs the vectors of messages, and they take most of the time.
            later.enter_context(mock.patch("memoryhub.pipeline.digest.embed_session"))
        key = call_command(
            "create_key", "benchmark", scope="admin", stdout=io.StringIO()
        )
        api = LocalApi(str(key))
        # Without the model that was asked for, the scores would be of something else.
        first = api.post("chat", message="I live in Oslo", user_id="first", wait=True)
        if first["warnings"]:
            sys.exit(" ".join(first["warnings"]))
        if given.checkout == ROOT:
            from memoryhub.learning.labels import clause_classifier

            # A server would do it in the background.
            clause_classifier().fit_for_model()
        yield api


def say(api: Api, user_id: str, session: object, messages: list[Json]) -> None:
    """Stores the messages in one of the user's sessions, and waits for learning."""
    path = f"sessions/{user_id}-{session}/messages"
    api.post(path, messages=messages, user_id=user_id, wait=True)


def memories_of(api: Api, user_id: str, *statuses: str) -> list[Json]:
    """The user's memories with these statuses, or all of them."""
    found = api.get(f"memories?user_id={user_id}&status=all&limit=1000")["results"]
    return [memory for memory in found if not statuses or memory["status"] in statuses]


def report_share(name: str, count: int, total: int) -> None:
    print(f"{name:34} {count / total:6.1%}  ({count} of {total})")
