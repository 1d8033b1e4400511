"""Real MemoryHub processes."""

import http.client
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg

from scripts.services.base import ROOT, Service, free_port, is_listening, wait_for

OUR_SETTINGS = (
    "MEMORYHUB_",
    "AGENT_MEMORY_",
    "OPENAI_",
    "DATABASE_URL",
    "REDIS_URL",
    "DJANGO_",
)
# For a signal to arrive, and a statement that was already sent to begin.
STOPPING_SECONDS = 0.2
OTHERS_TRANSACTIONS = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend'
    AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
"""


def _clean_environment() -> dict[str, str]:
    """This process's environment, without any of MemoryHub's settings."""
    environment = {}
    if (ROOT / ".env").exists():
        lines = (ROOT / ".env").read_text(errors="replace")
        # Set, though empty, so that the developer's file doesn't apply.
        for name in re.findall(r"^(?:export )?(\w+)=", lines, re.MULTILINE):
            environment[name] = ""
    for name, value in os.environ.items():
        if not name.startswith(OUR_SETTINGS):
            environment[name] = value
    return environment


class Hub(Service):
    """A `serve` process, with a home of its own and none of the caller's settings."""

    def __init__(self, folder: Path, *arguments: str, **settings: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.home = folder / "home"
        self.log = folder / "server.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.program = [sys.executable, str(ROOT / "manage.py")]
        self.arguments = arguments
        self.environment = {
            **_clean_environment(),
            "MEMORYHUB_HOME": str(self.home),
            **settings,
        }

    @property
    def database_url(self) -> str:
        default = f"sqlite:///{self.home / 'memoryhub.sqlite3'}"
        return self.environment.get("DATABASE_URL") or default

    def spawn(self, *arguments: str) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.program, *arguments],
                env=self.environment,
                cwd=self.log.parent,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start(self) -> None:
        self.spawn("serve", "--port", str(self.port), *self.arguments)
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        wait_for(self._is_ready, "MemoryHub", 900)

    def _is_ready(self) -> bool:
        if self.process is None or self.process.poll() is not None:
            raise RuntimeError(f"MemoryHub stopped:\n{self.log.read_text()}")
        with suppress(OSError):
            probe = http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)
            probe.request("GET", "/readyz")
            return probe.getresponse().status == 200
        return False

    def kill(self) -> None:
        """Ends the server and its child at once, as a power cut would."""
        if self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            wait_for(lambda: not is_listening(self.port), "the port to close")

    def execute(self, arguments: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.program, *arguments],
            env=self.environment,
            cwd=self.log.parent,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
        )

    def run(
        self, *arguments: Any, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command with this hub's settings, and waits for it."""
        done = self.execute([str(argument) for argument in arguments])
        if check and done.returncode:
            raise RuntimeError(done.stderr)
        return done

    def new_key(self, scope: str = "admin") -> str:
        return self.run("create_key", f"{scope} key", "--scope", scope).stdout.strip()


class Worker(Hub):
    """A `worker` process. It has no port, so its log tells when it is ready."""

    def start(self) -> None:
        before = self._starts_logged()
        self.spawn("worker")
        wait_for(lambda: self._starts_logged() > before, "the worker")

    def _starts_logged(self) -> int:
        if not self.log.exists():
            return 0
        return self.log.read_text().count("The worker is running")


def _is_being_written(file: Path) -> bool:
    with closing(sqlite3.connect(file, timeout=0)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def _is_in_transaction(hub: Hub) -> bool:
    if any(map(_is_being_written, hub.home.glob("*.sqlite3"))):
        return True
    if not hub.database_url.startswith("postgres"):
        return False
    with psycopg.connect(hub.database_url) as database:
        return database.execute(OTHERS_TRANSACTIONS).fetchone() is not None


@contextmanager
def frozen(hub: Hub) -> Iterator[None]:
    """Suspends a hub: it is alive, but does nothing.

    That is done between its transactions, or their locks would hold everyone else up.
    """
    assert hub.process is not None
    group = hub.process.pid

    def suspend_if_idle() -> bool:
        os.killpg(group, signal.SIGSTOP)
        time.sleep(STOPPING_SECONDS)
        if not _is_in_transaction(hub):
            return True
        os.killpg(group, signal.SIGCONT)
        return False

    try:
        wait_for(suspend_if_idle, "a moment between transactions")
        yield
    finally:
        os.killpg(group, signal.SIGCONT)
