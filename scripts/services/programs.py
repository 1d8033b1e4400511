"""Finds the outside programs that the tests use, and installs those that it can."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.services.base import ROOT

NODE_TESTS = ROOT / "tests" / "node"
# PostgreSQL won't run as root, and the user that runs it must be able to read this.
# It doesn't follow TMPDIR, which the checks move to a folder that they then delete.
DOWNLOADS = Path("/tmp", f"memoryhub-services-{os.getuid()}")
CONDA_PACKAGES = ["postgresql", "pgvector", "redis-server"]


def _first_on_path(*names: str) -> str | None:
    for name in names:
        if program := shutil.which(name):
            return program
    return None


def _has_postgres_with_pgvector(folder: Path) -> bool:
    try:
        shared = subprocess.check_output(
            [folder / "pg_config", "--sharedir"], text=True
        )
    except (OSError, subprocess.CalledProcessError):
        return False
    extension = Path(shared.strip(), "extension", "vector.control")
    return (folder / "initdb").exists() and extension.exists()


def postgres_folder() -> Path | None:
    """The folder of programs of a PostgreSQL that has pgvector."""
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin")), DOWNLOADS / "bin"]
    if initdb := shutil.which("initdb"):
        folders.insert(0, Path(initdb).resolve().parent)
    return next(filter(_has_postgres_with_pgvector, folders), None)


def redis_program() -> str | None:
    return _first_on_path("redis-server", str(DOWNLOADS / "bin" / "redis-server"))


def chromium_program() -> str | None:
    # The headless shell comes first, since it opens a page in much less time.
    return _first_on_path(
        "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    )


def node_program() -> str | None:
    """Node, if the packages that its tests import have been installed."""
    if not (NODE_TESTS / "node_modules").is_dir():
        return None
    return _first_on_path("node")


def download_missing() -> None:
    installer = _first_on_path("micromamba", "mamba", "conda")
    if installer is None or (postgres_folder() and redis_program()):
        return
    notice = "Installing PostgreSQL, pgvector and Redis from conda-forge, once."
    print(notice, file=sys.stderr)
    create = [installer, "create", "--quiet", "--yes", "--prefix", str(DOWNLOADS)]
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run([*create, *channel, *CONDA_PACKAGES], stdout=subprocess.DEVNULL)
