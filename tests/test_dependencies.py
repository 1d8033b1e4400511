"""Whatever is imported is declared, and whatever is declared has an exact version."""

import ast
import re
import sys
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.services import ROOT

RUNTIME = [
    "requirements.txt",
    "requirements-chroma.txt",
    "requirements-local-model.txt",
]
EVERYTHING = [*RUNTIME, "requirements-dev.txt"]
# The last is beside the script that makes the upgrade fixtures.
OUR_MODULES = {"memoryhub", "benchmarks", "scripts", "tests", "story"}


def requirements(*file_names):
    found = []
    for file_name in file_names:
        for line in (ROOT / file_name).read_text().splitlines():
            if line and not line.startswith(("#", "-r")):
                found.append(Requirement(line))
    return found


def imported_libraries(folder):
    modules = []
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                modules.append(node.module)
    packages = {module.partition(".")[0] for module in modules}
    return packages - OUR_MODULES - sys.stdlib_module_names


@pytest.fixture(scope="module")
def distributions():
    """The names of the installed distributions that provide each package."""
    return packages_distributions()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "file_names"),
    [
        ("memoryhub", RUNTIME),
        ("benchmarks", EVERYTHING),
        ("scripts", EVERYTHING),
        ("tests", EVERYTHING),
    ],
)
def test_every_import_is_declared(distributions, folder, file_names):
    declared = {canonicalize_name(each.name) for each in requirements(*file_names)}
    for package in imported_libraries(folder):
        providers = distributions.get(package, [package])
        assert declared & set(map(canonicalize_name, providers)), package


def test_every_requirement_is_pinned_within_its_range():
    pins = requirements("constraints.txt")
    for requirement in requirements(*EVERYTHING):
        name = canonicalize_name(requirement.name)
        versions = [str(pin.specifier) for pin in pins if pin.name == name]
        assert versions, f"{name} has no version. Run scripts/refresh-constraints."
        for version in versions:
            assert version.removeprefix("==") in requirement.specifier, name


def test_the_constraints_hold_exact_versions_and_no_addresses():
    for pin in requirements("constraints.txt"):
        assert re.fullmatch(r"==[\w.]+", str(pin.specifier)), pin
    assert "://" not in (ROOT / "constraints.txt").read_text()
