"""The release had no ledger, but its erasures and its backups work with one."""

import json

import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.privacy.models import Erasure
from tests.servers import POSTGRES_URL
from tests.upgrade.release import Release


@pytest.fixture(scope="module")
def lived_on(new_module_hub, tmp_path_factory):
    """The release's backup, and the ledger from after an upgrade and an erasure."""
    database = "postgresql" if POSTGRES_URL else "sqlite"
    release = Release(database, tmp_path_factory.mktemp("release"))
    hub = new_module_hub(name="upgraded", start=False)
    release.restore_backup(hub)
    hub.run("erase_user", "ann", "--yes")
    return release, hub.home / "erasures.jsonl"


def test_the_ledger_has_the_erasures_of_the_release(lived_on):
    release, ledger = lived_on
    (page,) = release.answers("erasures").values()
    old = {one["id"] for one in page["results"] if one["status"] == "complete"}
    listed = {json.loads(line)["erasure"] for line in ledger.read_text().splitlines()}
    assert old
    assert old < listed


def test_a_restore_repeats_a_later_erasure_and_ends_an_unfinished_one(
    lived_on, new_hub
):
    release, ledger = lived_on
    hub = new_hub(start=False)
    release.restore_backup(hub, "--ledger", ledger)
    in_default = EndUser.objects.filter(project__name="default")
    names = hub.in_database(lambda: {one.external_id for one in in_default})
    assert "bob" in names
    assert "ann" not in names
    assert not hub.in_database(Erasure.objects.filter(status="running").exists)
