"""Sorts tests into suites by their place and their fixtures, as pytest markers."""

from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

TESTS = Path(__file__).parent
MARKERS_BY_FIXTURE = {
    "_migrated": ["database"],
    "new_hub": ["database", "server"],
    "new_module_hub": ["database", "server"],
    "new_page": ["database", "server", "browser"],
}
# Here, the cases of a parametrized test differ in what Python makes of their input, and
# not in what is asked of the database.
CASES_VARY_ONLY_TEXT = [
    "agents/*",
    "chat/test_dialogues.py",
    "dashboard/shared/*",
    "integrations/*",
    "language/*",
    "learning/*",
    "transfer/*import_formats.py",
    "transfer/*import_owners.py",
    "transfer/*import_tables.py",
]
SLOWEST_FIRST = ["package", "fuzz", "browser", "server"]
QUICK_DATABASE_TESTS_PER_FILE = 2


def _has(item, marker):
    return item.get_closest_marker(marker) is not None


def _mark_kind(item):
    for fixture, markers in MARKERS_BY_FIXTURE.items():
        if fixture in item.fixturenames:
            for marker in markers:
                item.add_marker(marker)


def _varies_only_text(item):
    place = item.path.relative_to(TESTS).as_posix()
    return any(fnmatch(place, pattern) for pattern in CASES_VARY_ONLY_TEXT)


def mark(items):
    """Marks each test with its kind, and as `quick` or `more_text` if it is."""
    seen = set()
    quick_database_tests = Counter()
    for item in items:
        _mark_kind(item)
        test = (item.path, item.originalname)
        is_first_case = test not in seen
        seen.add(test)
        if not is_first_case and _varies_only_text(item):
            item.add_marker("more_text")

        if _has(item, "server") or _has(item, "slow"):
            continue
        has_room = quick_database_tests[item.path] < QUICK_DATABASE_TESTS_PER_FILE
        if not _has(item, "database"):
            item.add_marker("quick")
        elif is_first_case and has_room:
            item.add_marker("quick")
            quick_database_tests[item.path] += 1


def slow_files_first(items):
    """Orders whole files, so that no worker is left with a long one at the end."""
    rank_of_file = {}
    for rank, marker in enumerate(SLOWEST_FIRST):
        for item in items:
            if _has(item, marker):
                rank_of_file.setdefault(item.path, rank)
    last = len(SLOWEST_FIRST)
    return sorted(items, key=lambda item: rank_of_file.get(item.path, last))
