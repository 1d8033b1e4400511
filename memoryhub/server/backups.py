"""A backup is a tar file of the database and the secret. The rest can be rebuilt."""

import os
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection

from memoryhub.core.environment import private_file, text
from memoryhub.core.errors import Conflict, Invalid

POSTGRES_VARIABLES = {
    "PGHOST": "host",
    "PGPORT": "port",
    "PGUSER": "user",
    "PGPASSWORD": "password",
    "PGSSLMODE": "sslmode",
}


def _run_postgres_tool(name: str, *arguments: str) -> None:
    if shutil.which(name) is None:
        raise Invalid(
            f"{name} is not on PATH. Install PostgreSQL's client tools, "
            "of the server's version."
        )
    given = connection.get_connection_params()
    # Through the environment, where other users of the machine can't read the password.
    environment = dict(os.environ)
    for variable, key in POSTGRES_VARIABLES.items():
        if given.get(key):
            environment[variable] = str(given[key])
    done = subprocess.run(
        [name, f"--dbname={given['dbname']}", *arguments],
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Invalid(f"{name} failed: {done.stderr.strip()}")


def _copy_sqlite(source: str | Path, target: str | Path) -> None:
    with (
        closing(sqlite3.connect(source)) as original,
        closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)


def back_up(path: Path) -> None:
    """Writes a backup. It is consistent even while the server runs."""
    with tempfile.TemporaryDirectory(dir=settings.MEMORYHUB_HOME) as folder:
        dump = Path(folder, connection.vendor)
        secret = Path(folder, "secret")
        if connection.vendor == "sqlite":
            _copy_sqlite(connection.settings_dict["NAME"], dump)
        else:
            _run_postgres_tool("pg_dump", "--format=custom", f"--file={dump}")
        secret.write_text(settings.SECRET_KEY)
        with tarfile.open(private_file(path), "w") as archive:
            for member in (secret, dump):
                archive.add(member, member.name)


def _unpack(backup: Path, *targets: Path) -> None:
    """Fills each target from the backup's member of the same name."""
    try:
        with tarfile.open(backup) as archive:
            for target in targets:
                source = archive.extractfile(target.name)
                if source is None:
                    raise KeyError(target.name)
                with source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except (tarfile.TarError, KeyError) as error:
        raise Invalid(
            f"This is not a whole backup of MemoryHub on {connection.display_name}. "
            "To move between databases, use export_data and import_data."
        ) from error


def restore(path: Path) -> None:
    if connection.introspection.table_names():
        raise Conflict(
            "The database is not empty. Restore into a new MEMORYHUB_HOME "
            "or a new database."
        )
    with tempfile.TemporaryDirectory(dir=settings.MEMORYHUB_HOME) as folder:
        dump = Path(folder, connection.vendor)
        secret = Path(folder, "secret")
        _unpack(path, secret, dump)
        if text("MEMORYHUB_SECRET_KEY") not in ("", secret.read_text()):
            raise Conflict(
                "MEMORYHUB_SECRET_KEY is not the secret that this backup was made "
                "with. Unset it."
            )
        connection.close()
        if connection.vendor == "sqlite":
            _copy_sqlite(dump, connection.settings_dict["NAME"])
        else:
            _run_postgres_tool(
                "pg_restore",
                "--no-owner",
                "--no-comments",
                "--single-transaction",
                str(dump),
            )
        private_file(settings.MEMORYHUB_HOME / "secret").write_text(secret.read_text())
