"""Throwaway PostgreSQL, Redis and MemoryHub servers on free loopback ports, for tests and benchmarks."""

import http.client
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psycopg

ROOT = Path(__file__).resolve().parent.parent
# Under the temporary folder, because PostgreSQL won't run as root and another user must be able to read it.
DOWNLOADS = Path(tempfile.gettempdir(), f"memoryhub-services-{os.getuid()}")
OUR_SETTINGS = (
    "MEMORYHUB_",
    "AGENT_MEMORY_",
    "OPENAI_",
    "DATABASE_URL",
    "REDIS_URL",
    "DJANGO_",
)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition: Callable[[], Any], what: str, seconds: float = 60) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.05)
    return result


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def postgres_folder() -> Path | None:
    """The programs of a PostgreSQL that has pgvector."""
    on_path = (
        [Path(found).resolve().parent] if (found := shutil.which("initdb")) else []
    )
    for folder in [
        *on_path,
        *sorted(Path("/usr/lib/postgresql").glob("*/bin")),
        DOWNLOADS / "bin",
    ]:
        with suppress(OSError, subprocess.CalledProcessError):
            shared = subprocess.check_output(
                [folder / "pg_config", "--sharedir"], text=True
            ).strip()
            if (folder / "initdb").exists() and Path(
                shared, "extension", "vector.control"
            ).exists():
                return folder
    return None


def redis_program() -> str | None:
    return shutil.which("redis-server") or shutil.which(
        "redis-server", path=DOWNLOADS / "bin"
    )


def chromium_program() -> str | None:
    return next(
        filter(
            None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
        ),
        None,
    )


def download_missing() -> None:
    installer = next(
        filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None
    )
    if installer and not (postgres_folder() and redis_program()):
        print(
            "Installing PostgreSQL, pgvector and Redis from conda-forge, once.",
            file=sys.stderr,
        )
        packages = [
            "--override-channels",
            "-c",
            "conda-forge",
            "postgresql",
            "pgvector",
            "redis-server",
        ]
        subprocess.run(
            [installer, "create", "--quiet", "--yes", "--prefix", DOWNLOADS, *packages],
            stdout=subprocess.DEVNULL,
        )


class Service:
    process: subprocess.Popen[bytes] | None = None
    stop_signal = signal.SIGTERM

    def start(self) -> None:
        raise NotImplementedError

    def stop(self, number: signal.Signals | None = None) -> int | None:
        if self.process and self.process.poll() is None:
            self.process.send_signal(number or self.stop_signal)
        return self.process.wait(60) if self.process else None

    def close(self) -> None:
        self.stop()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Redis(Service):
    """Keeps nothing on disk, so each start is empty."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self) -> None:
        options = [
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
            "--dir",
            tempfile.gettempdir(),
        ]
        self.process = subprocess.Popen(
            [redis_program() or "redis-server", *options], stdout=subprocess.DEVNULL
        )
        wait_for(lambda: _is_listening(self.port), "Redis")


class Postgres(Service):
    stop_signal = signal.SIGINT

    def __init__(self, *options: str) -> None:
        self.programs = postgres_folder() or Path()
        self.port, self.options = free_port(), options
        self.folder = Path(tempfile.mkdtemp(prefix="memoryhub-postgres-"))
        self.url = f"postgresql://memoryhub@127.0.0.1:{self.port}/postgres"
        self._as: dict[str, Any] = {
            "cwd": self.folder,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        if os.getuid() == 0:
            shutil.chown(self.folder, "nobody")
            self._as["user"] = "nobody"
        command = [
            self.programs / "initdb",
            "--no-sync",
            "-A",
            "trust",
            "-U",
            "memoryhub",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "data",
        ]
        subprocess.run(command, check=True, **self._as)  # type: ignore[arg-type]

    def start(self) -> None:
        options = [
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            "-N",
            "300",
            *self.options,
        ]
        self.process = subprocess.Popen(
            [str(self.programs / "postgres"), *options], **self._as
        )
        ready = [str(self.programs / "pg_isready"), "-q", "-d", self.url]
        wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL")

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


def database_name(url: str) -> str:
    return url.rpartition("/")[2]


def new_database(server_url: str, template: str = "template1") -> str:
    """Creates a database on a PostgreSQL server, and returns its address."""
    name = f"memoryhub_{os.urandom(4).hex()}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"{server_url.rpartition('/')[0]}/{name}"


def drop_database(server_url: str, url: str) -> None:
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"DROP DATABASE IF EXISTS {database_name(url)} WITH (FORCE)")


class Hub(Service):
    """A real `serve` process, with a home of its own and none of the caller's settings."""

    def __init__(self, folder: Path, *arguments: str, **settings: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.home, self.log, self.port = (
            folder / "home",
            folder / "server.log",
            free_port(),
        )
        self.url = f"http://127.0.0.1:{self.port}"
        self.program = [sys.executable, str(ROOT / "manage.py")]
        self.arguments = arguments
        outside = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(OUR_SETTINGS)
        }
        # Set, though empty, so that a developer's .env file doesn't apply.
        unset = dict.fromkeys(
            re.findall(r"^(?:export )?(\w+)=", _dot_env(), re.MULTILINE), ""
        )
        self.environment = {
            **unset,
            **outside,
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
        """As a power cut would: the server and its child at once."""
        if self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            wait_for(lambda: not _is_listening(self.port), "the port to close")

    def run(
        self, *arguments: Any, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(
            command,
            env=self.environment,
            cwd=self.log.parent,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
        )
        if check and done.returncode:
            raise RuntimeError(done.stderr)
        return done

    def new_key(self, scope: str = "admin") -> str:
        return self.run("create_key", f"{scope} key", "--scope", scope).stdout.strip()


class Worker(Hub):
    def start(self) -> None:
        def starts() -> int:
            return (
                self.log.read_text().count("The worker is running")
                if self.log.exists()
                else 0
            )

        before = starts()
        self.spawn("worker")
        wait_for(lambda: starts() > before, "the worker")


@contextmanager
def frozen(hub: Hub) -> Iterator[None]:
    """Alive, but doing nothing."""
    assert hub.process is not None
    os.killpg(hub.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(hub.process.pid, signal.SIGCONT)


def _dot_env() -> str:
    return (
        (ROOT / ".env").read_text(errors="replace") if (ROOT / ".env").exists() else ""
    )
