"""Databases for tests: migrated once into a template, then copied."""

import fcntl
import hashlib
import shutil
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psycopg

from scripts import services

TEMPLATE_FOLDER = services.ROOT / ".cache"
TEMPLATE_LOCK = 0x74656D70
SCHEMA_SOURCES = (
    "memoryhub/*/migrations/*.py",
    "memoryhub/core/querying/text_index.py",
    "memoryhub/settings.py",
)


@cache
def template_name():
    """A name that changes with anything that the schema is made from."""
    digest = hashlib.sha256()
    for package in ("django", "django-axes"):
        digest.update(version(package).encode())
    for pattern in SCHEMA_SOURCES:
        for path in sorted(services.ROOT.glob(pattern)):
            digest.update(path.name.encode() + path.read_bytes())
    return f"memoryhub_template_{digest.hexdigest()[:16]}"


def migrate(database_url):
    """Makes the tables and no rows of ours, so that a copy suits any secret."""
    with tempfile.TemporaryDirectory() as folder:
        hub = services.Hub(Path(folder), DATABASE_URL=database_url)
        hub.run("migrate", "--skip-checks")


@cache
def sqlite_template():
    TEMPLATE_FOLDER.mkdir(exist_ok=True)
    template = TEMPLATE_FOLDER / f"{template_name()}.sqlite3"
    with (TEMPLATE_FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not template.exists():
            with tempfile.TemporaryDirectory(dir=TEMPLATE_FOLDER) as folder:
                draft = Path(folder, "draft.sqlite3")
                migrate(f"sqlite:///{draft}")
                draft.rename(template)
    return template


@cache
def postgres_template(server_url):
    name = template_name()
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute("SELECT pg_advisory_lock(%s)", [TEMPLATE_LOCK])
        found = server.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name])
        if found.fetchone() is None:
            draft_url = services.new_database(server_url)
            migrate(draft_url)
            draft = services.database_name(draft_url)
            server.execute(f"ALTER DATABASE {draft} RENAME TO {name}")
    return name


def copy_sqlite_template(home):
    home.mkdir(mode=0o700, exist_ok=True)
    shutil.copy(sqlite_template(), home / "memoryhub.sqlite3")


def copy_postgres_template(server_url):
    """Returns the address of the copy."""
    return services.new_database(server_url, postgres_template(server_url))
