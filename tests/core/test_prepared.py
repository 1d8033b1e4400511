"""Prepared queries and writes do what the plain ORM does."""

import ast
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from django.db import transaction
from django.db.models import Model

import memoryhub
from memoryhub.accounts.models import EndUser, Project
from memoryhub.core.querying.prepared import (
    MANY_ROWS,
    Prepared,
    insert_rows,
    update_row,
)
from memoryhub.memories.models import Memory
from memoryhub.stores.models import StoredHistory
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from memoryhub.webhooks.models import Webhook
from tests.clients import assistant, user

PACKAGE = Path(memoryhub.__file__).parent


def use_every_prepared_query(api, actor, folder):
    """Makes each one find rows. Add to this when a new one isn't reached."""
    Webhook.objects.create(project=Project.objects.get(name="default"))
    instructions = {"role": "system", "content": "Be brief"}
    api.append("s", instructions, user("I keep bees"), assistant("Fine"))
    api.append("s", *(user(f"Parcel {number} went to Oslo") for number in range(12)))
    api.history("s")
    # Without its entry, the history is rebuilt from the transcript.
    StoredHistory.objects.all().delete()
    api.history("s")
    api.history("s", "max_messages=100")
    api.remember("I like tea")
    api.remember("Tea is served at four", None)
    Memory.objects.update(embedding_model="")
    api.append("s", user("I live in Oslo"))
    api.chat("Do I keep bees?", agent="assistant", wait=True)
    api.search("parcel")
    (folder / "file").write_text('[{"role": "user", "content": "Hi"}]')
    import_file(actor, folder / "file", Options())
    api.post("erasures", user_id="ann", wait=True)
    api.raw("POST", "sessions/s/messages", {"messages": [user("Hi")]})


def prepared_queries_by_module():
    """Counts the `Prepared(...)` calls in the source, also those inside functions."""
    counts = Counter()
    for path in PACKAGE.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        if "Prepared" not in source:
            continue
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call):
                called, _, _ = ast.unparse(node.func).partition("[")
                if called.split(".")[-1] == "Prepared":
                    counts[module] += 1
    return counts


def in_full(value):
    """Everything that a row holds, with the related rows that came with it."""
    if isinstance(value, Model):
        loaded = vars(value) | value._state.fields_cache
        loaded["_state"] = (value._state.db, value._state.adding)
        return type(value), {name: in_full(loaded[name]) for name in sorted(loaded)}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return value


def comparable(rows, *, ordered):
    described = [repr(in_full(row)) for row in rows]
    if not ordered:
        described.sort()
    return described


def test_every_prepared_query_equals_its_plain_queryset(
    api, actor, tmp_path, monkeypatch
):
    run_prepared = Prepared.__call__
    comparisons = []

    def run_both(query, *arguments):
        rows = run_prepared(query, *arguments)
        plain = query.build(*arguments)
        found = comparable(rows, ordered=plain.ordered)
        expected = comparable(plain, ordered=plain.ordered)
        # Asserted later, since the caller may tolerate an exception.
        comparisons.append((query.build, found, expected))
        return rows

    monkeypatch.setattr(Prepared, "__call__", run_both)
    use_every_prepared_query(api, actor, tmp_path)

    covered = {}
    for build, found, expected in comparisons:
        assert found == expected, build
        if found:
            covered[build.__code__] = build.__module__
    assert Counter(covered.values()) == prepared_queries_by_module()


def test_a_locking_query_is_refused(project):
    locking = Prepared(lambda pk: EndUser.objects.select_for_update().filter(pk=pk))
    with transaction.atomic(), pytest.raises(TypeError, match="locking"):
        locking(1)


def test_a_query_that_changes_its_argument_is_refused(project):
    shifted = Prepared(lambda pk: EndUser.objects.filter(pk=pk + 1))
    with pytest.raises(TypeError, match="unchanged"):
        shifted(1)


def test_a_query_of_an_unplanned_shape_is_refused(project):
    as_dicts = Prepared(lambda pk: EndUser.objects.filter(pk=pk).values("name"))
    with pytest.raises(TypeError, match="plain models"):
        as_dicts(1)


@pytest.mark.parametrize("count", [1, 3, MANY_ROWS])
def test_inserted_rows_equal_what_is_read_back(project, count):
    rows = [StoredHistory(key=f"k{n}", messages=[user("ü")]) for n in range(count)]
    insert_rows(rows)
    stored = StoredHistory.objects.order_by("pk")
    assert comparable(rows, ordered=True) == comparable(stored, ordered=True)


def test_an_update_writes_only_the_named_fields_of_its_row(project):
    row = StoredHistory.objects.create(key="changed", messages=[])
    StoredHistory.objects.create(key="other", messages=[])
    row.key = "not saved"
    row.messages = [user("Hi")]
    update_row(row, "messages")
    stored = dict(StoredHistory.objects.values_list("key", "messages"))
    assert stored == {"changed": [user("Hi")], "other": []}
