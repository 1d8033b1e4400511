"""A backup is a tar file of the database and the secret. The rest can be rebuilt."""

import hashlib
import os
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import connection

from memoryhub.core.environment import private_file, text
from memoryhub.core.errors import Conflict, Invalid, Refusal
from memoryhub.privacy import eraser
from memoryhub.privacy.ledger import lines, mirror
from memoryhub.privacy.models import Erasure, LedgerEntry
from memoryhub.server import startup
from memoryhub.stores.models import LiveProcess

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
                with source, private_file(target).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except (tarfile.TarError, KeyError) as error:
        raise Invalid(
            f"This is not a whole backup of MemoryHub on {connection.display_name}. "
            "To move between databases, use export_data and import_data."
        ) from error


@dataclass(frozen=True)
class Restored:
    erasures_in_ledger: int
    # Also those whose erasure was under way when the backup was made.
    users_erased: int
    warnings: list[str]


def _take_on_secret(secret: str) -> None:
    """Makes digests with the backup's secret. A new home has made up another."""
    if text("MEMORYHUB_SECRET_KEY") not in ("", secret):
        raise Conflict(
            "MEMORYHUB_SECRET_KEY is not the secret that this backup was made "
            "with. Unset it."
        )
    settings.SECRET_KEY = secret


def _read_ledgers(given: Path | None) -> list[lines.Ledger]:
    """The one that was given, and the home's own. Refuses one that can't be trusted."""
    ledgers = []
    if given:
        ledger = lines.read(given)
        ledger.refuse_if_damaged()
        ledger.refuse_if_useless()
        ledgers.append(ledger)
    own = mirror.read()
    if not given or not given.samefile(own.path):
        own.refuse_if_damaged()
        ledgers.append(own)
    return ledgers


def _load(dump: Path) -> None:
    """Fills the empty database, in one transaction."""
    connection.close()
    if connection.vendor == "sqlite":
        try:
            _copy_sqlite(dump, connection.settings_dict["NAME"])
        except sqlite3.DatabaseError as error:
            raise Invalid(f"The backup's database can't be read: {error}.") from error
    else:
        _run_postgres_tool(
            "pg_restore",
            "--no-owner",
            "--no-comments",
            "--single-transaction",
            str(dump),
        )


def _task(backup: Path) -> str:
    """Names the restore of this file into this database."""
    with backup.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    database = connection.settings_dict
    return f"{digest} {database['HOST']}:{database['PORT']}/{database['NAME']}"


def _fill_database(
    backup: Path, ledger: Path | None, folder: Path, is_loaded: bool
) -> list[lines.Ledger]:
    dump = folder / connection.vendor
    secret = folder / "secret"
    _unpack(backup, secret, dump)
    _take_on_secret(secret.read_text())
    ledgers = _read_ledgers(ledger)
    # Before the data, so that no start in this home can find the one without the other.
    for one in ledgers:
        mirror.add(one.entries.values())
    if not is_loaded:
        _load(dump)
    dump.unlink()
    private_file(settings.MEMORYHUB_HOME / "secret").write_text(secret.read_text())
    return ledgers


def _finish_erasures(ledgers: list[lines.Ledger], watch: eraser.Watcher) -> Restored:
    startup.prepare_database()
    # They were the old database's, and an erasure would wait for them.
    LiveProcess.objects.all().delete()
    running = Erasure.objects.filter(status=Erasure.Status.RUNNING).order_by("pk")
    erasures = eraser.advance_all(list(running.values_list("pk", flat=True)), watch)

    listed = {erasure_id for ledger in ledgers for erasure_id in ledger.entries}
    known = set(LedgerEntry.objects.values_list("erasure_id", flat=True))
    warnings = [warning for ledger in ledgers for warning in ledger.warnings()]
    if listed and known - listed:
        warnings.append(
            "The ledger is older than the backup, which has erasures that it lacks. "
            "It can't tell who was erased after the backup."
        )
    for erasure in erasures:
        if erasure.waiting_for:
            warnings.append(
                f"Erasure {erasure.public_id} is not complete yet. "
                f"{' '.join(erasure.waiting_for)} A running server will finish it."
            )
    return Restored(len(listed), len(erasures), warnings)


def restore(path: Path, ledger: Path | None, watch: eraser.Watcher) -> Restored:
    """Restores a backup, and repeats the erasures that came after it.

    If it is stopped, no server starts in this home until it has been run again.
    """
    folder = startup.unfinished_restore()
    note = folder / "task"
    task = _task(path)
    is_loaded = bool(connection.introspection.table_names())
    if is_loaded and not (note.exists() and note.read_text() == task):
        raise Conflict(
            "The database is not empty. Restore into a new MEMORYHUB_HOME "
            "or a new database."
        )
    folder.mkdir(mode=0o700, exist_ok=True)
    if not is_loaded:
        note.write_text(task)
    try:
        ledgers = _fill_database(path, ledger, folder, is_loaded)
    except (Refusal, OSError):
        if not connection.introspection.table_names():
            shutil.rmtree(folder)
        raise
    restored = _finish_erasures(ledgers, watch)
    shutil.rmtree(folder)
    return restored
