"""What release a842464 left behind, and how to compare today's answers with it."""

import json
import os
import tarfile
from pathlib import Path

from scripts.services import postgres_folder
from tests.clients import Api

FIXTURES = Path(__file__).parent / "fixtures"
FILES = Path(__file__).parent / "files"
KINDS = [
    "agents",
    "users",
    "sessions",
    "messages",
    "histories",
    "contexts",
    "memories",
    "revisions",
]
SECTIONS = [
    "settings",
    "connections",
    "agents",
    "agent_versions",
    "users",
    "sessions",
    "contexts",
    "context_items",
    "messages",
    "memories",
    "revisions",
    "sources",
    "retractions",
    "notes",
    "flags",
    "forks",
    "scenarios",
    "scenario_runs",
]


class Release:
    """The files of one installation of the release, unpacked into a folder."""

    def __init__(self, database, folder):
        with tarfile.open(FIXTURES / f"{database}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        self.folder = folder
        self.record = self.read("record.json")

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def answers(self, kind, project="default"):
        """What the release's API answered, by path."""
        return self.record["answers"][project].get(kind, {})

    def api(self, hub, project="default"):
        return Api(self.record["keys"][project], hub.url)

    def restore_backup(self, hub, *options):
        hub.environment["PATH"] = f"{postgres_folder()}{os.pathsep}{os.environ['PATH']}"
        hub.run("restore", self.folder / "backup.tar", *options)

    def ask_again(self, api, kind, project="default"):
        """Today's answers at the paths that the release answered, in its terms."""
        old = self.answers(kind, project)
        return only_old_fields({path: api.get(path) for path in old}, old)


def only_old_fields(new, old):
    """Returns `new` without the fields that `old` lacks."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: only_old_fields(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [only_old_fields(*pair) for pair in zip(new, old, strict=True)]
    return new
