"""A fresh server and a lean client for it."""

import http.client
import json
import os
import statistics
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from scripts.services import Hub, Postgres, download_missing, new_database


class Client:
    """One kept-alive connection."""

    def __init__(self, port: int, key: str = "", prefix: str = "/api/v1/") -> None:
        self.port = port
        self.key = key
        self.prefix = prefix
        self.headers = {
            "Authorization": f"Bearer {key}",
            "Content-Type": "application/json",
        }
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=1800)

    def send(self, method: str, path: str, body: Any = None) -> Any:
        """Returns the parsed answer if it is JSON, and otherwise its bytes."""
        encoded = None
        if body is not None:
            encoded = json.dumps(body)
        try:
            self._connection.request(method, self.prefix + path, encoded, self.headers)
            response = self._connection.getresponse()
        except (http.client.RemoteDisconnected, BrokenPipeError):
            # The server closed the idle connection.
            self._connection.close()
            self._connection.request(method, self.prefix + path, encoded, self.headers)
            response = self._connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {content[:300]!r}")
        if "json" in response.headers.get("Content-Type", ""):
            return json.loads(content)
        return content

    def get(self, path: str) -> Any:
        return self.send("GET", path)

    def post(self, path: str, **body: Any) -> Any:
        return self.send("POST", path, body)


def staff_client(hub: Hub) -> Client:
    """Signed in as the first admin, for the default project's pages."""
    cookies = CookieJar()
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(cookies))
    link = hub.run("login_link").stdout.strip()
    browser.open(link)
    csrf_cookie = next(iter(cookies))
    password = os.urandom(8).hex()
    form = {
        "username": "admin",
        "password1": password,
        "password2": password,
        "csrfmiddlewaretoken": csrf_cookie.value,
    }
    browser.open(link, urlencode(form).encode())
    client = Client(hub.port, prefix="/p/default/")
    pairs = [f"{cookie.name}={cookie.value}" for cookie in cookies]
    client.headers = {"Cookie": "; ".join(pairs)}
    return client


def has_embedded_everything(client: Client) -> bool:
    metrics = Client(client.port, client.key, prefix="/").get("metrics")
    return b'work="embedding"} 0.0' in metrics


def options(description: str | None, data: str = "") -> ArgumentParser:
    """A parser with --postgres, and with a file's path if `data` names the file."""
    parser = ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help=f"the path of {data}")
    parser.add_argument(
        "--postgres", action="store_true", help="on a throwaway PostgreSQL, not SQLite"
    )
    return parser


@contextmanager
def fresh_hub(postgres: bool, *, start: bool = True, **settings: str) -> Iterator[Hub]:
    with ExitStack() as stack:
        if postgres:
            download_missing()
            server = stack.enter_context(Postgres())
            settings["DATABASE_URL"] = new_database(server.url)
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        hub = Hub(Path(folder), **settings)
        stack.callback(hub.close)
        if start:
            hub.start()
        yield hub


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def medians(rounds: Iterable[dict[str, Callable[[], object]]]) -> dict[str, float]:
    """The median milliseconds of each contender, over all rounds.

    They take turns, so that a slow moment of the machine falls on all of them.
    """
    times: dict[str, list[float]] = {}
    for contenders in rounds:
        for name, work in contenders.items():
            times.setdefault(name, []).append(milliseconds(work))
    return {name: statistics.median(values) for name, values in times.items()}


def resident_mib(pid: int, field: str = "VmRSS") -> float:
    """The memory of a process and its descendants. Linux only.

    Shared pages count once for each process.
    """
    status = Path(f"/proc/{pid}/status").read_text()
    _, _, after_label = status.partition(f"{field}:")
    total = int(after_label.split()[0]) / 1024
    children = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        children += (task / "children").read_text().split()
    for child in children:
        total += resident_mib(int(child), field)
    return total
