"""Each file that the release imported is imported again, after the upgrade.

Each has a project of its own, in which the release then erased Zed.
"""

import json
from types import SimpleNamespace

import pytest

from tests.servers import POSTGRES_URL
from tests.upgrade.release import FILES, Release

each_file = pytest.mark.parametrize(
    "file", sorted(FILES.iterdir()), ids=lambda file: file.name
)
# One process for all the files, since starting it takes longer than an import.
IMPORT_EACH = """
import json
from django.core.management import CommandError, call_command
for arguments in {commands!r}:
    try:
        call_command("import_data", *arguments, "--json")
    except CommandError as error:
        print(json.dumps({{"error": str(error)}}))
"""


@pytest.fixture(scope="module")
def again(new_module_hub, tmp_path_factory):
    database = "postgresql" if POSTGRES_URL else "sqlite"
    release = Release(database, tmp_path_factory.mktemp("release"))
    hub = new_module_hub(start=False)
    release.restore_backup(hub)
    options = release.record["import_options"]
    commands = [[str(FILES / name), *options[name]] for name in options]
    done = hub.run("shell", "--no-imports", "-c", IMPORT_EACH.format(commands=commands))
    reports = map(json.loads, done.stdout.splitlines())
    hub.start()
    return SimpleNamespace(
        release=release, hub=hub, reports=dict(zip(options, reports, strict=True))
    )


@each_file
def test_the_import_succeeds_and_counts_nothing_as_added(again, file):
    report = again.reports[file.name]
    added = [report.get(kind) for kind in ("sessions", "messages", "memories")]
    assert added == [0, 0, 0], report


@each_file
def test_nothing_is_added_or_changed(again, file):
    api = again.release.api(again.hub, file.stem)
    for kind in ("sessions", "messages", "memories"):
        old = again.release.answers(kind, file.stem)
        assert again.release.ask_again(api, kind, file.stem) == old


@each_file
def test_nobody_who_was_erased_is_back(again, file):
    api = again.release.api(again.hub, file.stem)
    old = again.release.answers("users", file.stem)
    assert again.release.ask_again(api, "users", file.stem) == old
