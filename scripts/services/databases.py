"""Throwaway PostgreSQL and Redis servers."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import psycopg

from scripts.services.base import Service, free_port, is_listening, wait_for
from scripts.services.programs import postgres_folder, redis_program


class Redis(Service):
    """Keeps nothing on disk, so each start is empty."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self) -> None:
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        storage = ["--save", "", "--dir", tempfile.gettempdir()]
        command = [redis_program() or "redis-server", *address, *storage]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port), "Redis")


class Postgres(Service):
    """Keeps its data from one start to the next, until it is closed."""

    stop_signal = signal.SIGINT

    def __init__(self, *options: str) -> None:
        self.programs = postgres_folder() or Path()
        self.port = free_port()
        self.options = options
        self.folder = Path(tempfile.mkdtemp(prefix="memoryhub-postgres-"))
        self.url = f"postgresql://memoryhub@127.0.0.1:{self.port}/postgres"
        self._how_to_run: dict[str, Any] = {
            "cwd": self.folder,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        if os.getuid() == 0:
            shutil.chown(self.folder, "nobody")
            self._how_to_run["user"] = "nobody"

        access = ["--auth=trust", "--username=memoryhub"]
        text = ["--encoding=UTF8", "--locale=C.UTF-8"]
        command = [str(self.programs / "initdb"), "--no-sync", *access, *text, "data"]
        subprocess.run(command, check=True, **self._how_to_run)

    def start(self) -> None:
        server = [str(self.programs / "postgres"), "-D", "data", "-N", "300"]
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command = [*server, *address, *self.options]
        self.process = subprocess.Popen(command, **self._how_to_run)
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
