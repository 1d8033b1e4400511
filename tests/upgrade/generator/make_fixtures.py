"""Makes the upgrade tests' fixtures from a checkout of the release.

    .venv/bin/python -m tests.upgrade.generator.make_fixtures CHECKOUT

Put PostgreSQL 14 first on the path, so that every later pg_restore can read its
dump.
"""

import hashlib
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from scripts import services

HERE = Path(__file__).parent
FIXTURES = HERE.parent / "fixtures"
RESULTS = ["record.json", "project.json", "backup.tar"]
SQLITE_RESULTS = [
    *RESULTS,
    "ann.json",
    "home/secret",
    "home/memoryhub.sqlite3",
    "home/queue.sqlite3",
]


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def make_archive(checkout, name, results, **settings):
    with tempfile.TemporaryDirectory() as folder:
        environment = services.Hub(Path(folder), **settings).environment | {
            "DJANGO_SETTINGS_MODULE": "memoryhub.settings",
            "PYTHONPATH": str(checkout),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        command = [sys.executable, HERE / "life.py"]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        with tarfile.open(FIXTURES / f"{name}.tar.xz", "w:xz") as archive:
            for result in results:
                archive.add(Path(folder, result), result, filter=without_owner)


def note_migrations(checkout):
    digests = {}
    for path in sorted(checkout.glob("memoryhub/*/migrations/0*.py")):
        name = path.relative_to(checkout).as_posix()
        digests[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    (FIXTURES / "migrations.json").write_text(json.dumps(digests, indent=2) + "\n")


def main(checkout):
    note_migrations(checkout)
    make_archive(checkout, "sqlite", SQLITE_RESULTS)
    with services.Postgres() as postgres:
        make_archive(
            checkout,
            "postgresql",
            RESULTS,
            DATABASE_URL=services.new_database(postgres.url),
            PATH=f"{postgres.programs}{os.pathsep}{os.environ['PATH']}",
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
