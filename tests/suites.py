"""Sorts tests into suites by their place and their fixtures, as pytest markers."""

from pathlib import Path

TESTS = Path(__file__).parent
MARKER_BY_FIXTURE = {
    "_migrated": ["database"],
    "new_hub": ["database", "server"],
    "new_module_hub": ["database", "server"],
    "new_page": ["browser"],
}
MARKER_BY_FILE = {
    TESTS / "test_package.py": "package",
    TESTS / "transfer/test_archive.py": "slow",
    TESTS / "upgrade/test_exports.py": "slow",
}
SLOWEST_FIRST = ["package", "fuzz", "browser", "server"]


def mark(item):
    for fixture, markers in MARKER_BY_FIXTURE.items():
        if fixture in item.fixturenames:
            for marker in markers:
                item.add_marker(marker)
    if item.path in MARKER_BY_FILE:
        item.add_marker(MARKER_BY_FILE[item.path])
    if item.name.startswith("test_generated_requests"):
        item.add_marker("fuzz")


def mark_further_cases(items):
    """Marks every case of a parametrized test but its first."""
    seen = set()
    for item in items:
        test = (item.path, item.originalname)
        if test in seen:
            item.add_marker("further_case")
        seen.add(test)


def slow_files_first(items):
    """Orders whole files, so that no worker is left with a long one at the end."""
    rank_of_file = {}
    for rank, marker in enumerate(SLOWEST_FIRST):
        for item in items:
            if item.get_closest_marker(marker):
                rank_of_file.setdefault(item.path, rank)
    last = len(SLOWEST_FIRST)
    return sorted(items, key=lambda item: rank_of_file.get(item.path, last))
