"""A backup is a tar file of the database and the secret. The rest can be rebuilt."""

import fcntl
import hashlib
import os
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import connection

from memoryhub.accounts.models import Installation
from memoryhub.accounts.projects import check_secret
from memoryhub.core.environment import private_file, text
from memoryhub.core.errors import Conflict, Invalid, Refusal
from memoryhub.privacy import eraser
from memoryhub.privacy.ledger import lines, mirror
from memoryhub.privacy.models import Erasure, LedgerEntry
from memoryhub.server import startup
from memoryhub.server.whole_files import draft_of
from memoryhub.stores.models import LiveProcess

DUMPS_PREFIX = "backing-up-"


def _postgres_connection() -> tuple[str, dict[str, str]]:
    """All that DATABASE_URL says, as a connection string and an environment."""
    from psycopg import conninfo, pq

    keywords = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    given = {
        key: value
        for key, value in connection.get_connection_params().items()
        if key in keywords
    }
    environment = dict(os.environ)
    # Through the environment, where other users of the machine can't read it.
    if password := given.pop("password", ""):
        environment["PGPASSWORD"] = password
    # Nothing but the command line could carry this one.
    given.pop("sslpassword", None)
    return conninfo.make_conninfo(**given), environment


def _run_postgres_tool(name: str, *arguments: str) -> None:
    if shutil.which(name) is None:
        raise Invalid(
            f"{name} is not on PATH. Install PostgreSQL's client tools, "
            "of the server's version."
        )
    database, environment = _postgres_connection()
    done = subprocess.run(
        [name, f"--dbname={database}", *arguments],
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


@contextmanager
def _locked_home(how: int) -> Iterator[None]:
    home = os.open(settings.MEMORYHUB_HOME, os.O_RDONLY)
    try:
        fcntl.flock(home, how)
        yield
    finally:
        os.close(home)


def drop_abandoned_dumps() -> None:
    """Removes what a killed backup left in the home, where no erasure would find it."""
    folders = list(settings.MEMORYHUB_HOME.glob(f"{DUMPS_PREFIX}*"))
    if not folders:
        return
    # A backup that is under way holds a share of the lock.
    with suppress(BlockingIOError), _locked_home(fcntl.LOCK_EX | fcntl.LOCK_NB):
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)


def _check_source() -> None:
    """Doesn't migrate, so that a new release can save what the old one left."""
    startup.check_not_restoring()
    startup.check_reachable()
    if Installation._meta.db_table not in connection.introspection.table_names():
        raise Invalid(
            "The database is empty, so nothing was backed up. Give this command the "
            "server's MEMORYHUB_HOME and DATABASE_URL. Its home was "
            f"{settings.MEMORYHUB_HOME}."
        )
    check_secret()


def _is_backup(path: Path) -> bool:
    """Goes by its first member, so that one that was cut short counts too."""
    try:
        with tarfile.open(path) as archive:
            first = archive.next()
    except (tarfile.TarError, EOFError):
        return False
    return first is not None and first.name == "secret"


def _check_target(path: Path) -> None:
    """A slip of the hand must not replace the ledger, or the database itself."""
    if path.is_file() and path.stat().st_size and not _is_backup(path):
        raise Conflict(f"{path} exists and is not a backup. Choose another name.")


def _dump(target: Path) -> None:
    if connection.vendor == "postgresql":
        _run_postgres_tool("pg_dump", "--format=custom", f"--file={target}")
        return
    try:
        _copy_sqlite(connection.settings_dict["NAME"], target)
    except sqlite3.DatabaseError as error:
        raise Invalid(
            f"The database can't be copied within {settings.MEMORYHUB_HOME}: {error}."
        ) from error


def back_up(path: Path) -> None:
    """Writes a backup. It is consistent even while the server runs."""
    _check_source()
    _check_target(path)
    drop_abandoned_dumps()
    with (
        draft_of(path) as draft,
        _locked_home(fcntl.LOCK_SH),
        tempfile.TemporaryDirectory(
            prefix=DUMPS_PREFIX, dir=settings.MEMORYHUB_HOME
        ) as folder,
    ):
        dump = Path(folder, connection.vendor)
        secret = Path(folder, "secret")
        _dump(dump)
        secret.write_text(settings.SECRET_KEY)
        with tarfile.open(draft, "w") as archive:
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
            "with. Unset it, or set it to the text of the backup's file `secret`."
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
            # The roles that were granted something may not exist on this server.
            "--no-privileges",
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


def _finish_erasures(
    ledgers: list[lines.Ledger], is_given: bool, watch: eraser.Watcher
) -> Restored:
    startup.prepare_database()
    # They were the old database's, and an erasure would wait for them.
    LiveProcess.objects.all().delete()
    running = Erasure.objects.filter(status=Erasure.Status.RUNNING).order_by("pk")
    erasures = eraser.advance_all(list(running.values_list("pk", flat=True)), watch)

    listed = {erasure_id for ledger in ledgers for erasure_id in ledger.entries}
    known = set(LedgerEntry.objects.values_list("erasure_id", flat=True))
    warnings = [warning for ledger in ledgers for warning in ledger.warnings()]
    if (listed or is_given) and known - listed:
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
    startup.check_reachable()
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
    restored = _finish_erasures(ledgers, ledger is not None, watch)
    shutil.rmtree(folder)
    return restored
