"""Sorts tests into suites by their place and their fixtures, as pytest markers."""

from pathlib import Path

TESTS = Path(__file__).parent
MARKER_BY_FIXTURE = {
    "_migrated": ["database"],
    "new_hub": ["database", "server"],
    "new_module_hub": ["database", "server"],
    "new_page": ["browser"],
}
MARKER_BY_FILE = {"test_docs.py": "docs", "test_package.py": "package"}
SLOWEST_FIRST = ["package", "fuzz", "browser", "server"]


def mark(item):
    for fixture, markers in MARKER_BY_FIXTURE.items():
        if fixture in item.fixturenames:
            for marker in markers:
                item.add_marker(marker)
    if item.path.parent == TESTS and item.path.name in MARKER_BY_FILE:
        item.add_marker(MARKER_BY_FILE[item.path.name])
    if item.name.startswith("test_generated_requests"):
        item.add_marker("fuzz")


def slow_files_first(items):
    """Orders whole files, so that no worker is left with a long one at the end."""
    rank_of_file = {}
    for rank, marker in enumerate(SLOWEST_FIRST):
        for item in items:
            if item.get_closest_marker(marker):
                rank_of_file.setdefault(item.path, rank)
    last = len(SLOWEST_FIRST)
    return sorted(items, key=lambda item: rank_of_file.get(item.path, last))
