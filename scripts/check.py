"""Runs every check, side by side. In CI, whatever would be skipped is a failure."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from scripts import services

# tests/suites.py says which tests have each marker.
QUICK_TESTS = "quick"
RUN_ONCE = "browser or fuzz or docs or package or more_text"
POSTGRES_TESTS = f"postgres or (database and not ({RUN_ONCE}))"
NO_TESTS_CHOSEN = 5
MOST_WORKERS = 6
MEMORY_DISK = Path("/dev/shm")
SCRATCH_BYTES = 4 * 1024**3


@dataclass
class Check:
    title: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    good_statuses: tuple[int, ...] = (0,)


@dataclass
class Result:
    title: str
    passed: bool
    output: str
    seconds: float


def run(check: Check) -> Result:
    name, *arguments = check.command
    started = time.monotonic()
    done = subprocess.run(
        [Path(sys.executable).with_name(name), *arguments],
        env=os.environ | check.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    passed = done.returncode in check.good_statuses
    return Result(check.title, passed, done.stdout, time.monotonic() - started)


def run_together(checks: list[Check]) -> list[Result]:
    """Prints the output of each check when it ends."""
    print("Running", ", ".join(check.title for check in checks), flush=True)
    with ThreadPoolExecutor(len(checks)) as pool:
        running = [pool.submit(run, check) for check in checks]
        for finished in as_completed(running):
            result = finished.result()
            print(f"\n== {result.title}\n{result.output}", end="", flush=True)
    return [future.result() for future in running]


def lint_checks() -> list[Check]:
    return [
        Check("ruff", ["ruff", "check", "."]),
        Check("formatting", ["ruff", "format", "--check", "."]),
        Check("template formatting", ["djlint", "--check", "templates"]),
        Check("CSS formatting", ["python", "-m", "scripts.format_css", "--check"]),
        Check("import-linter", ["lint-imports", "--no-logo"]),
    ]


def pytest_command(markers: str, options: list[str]) -> list[str]:
    workers = min(os.cpu_count() or 1, MOST_WORKERS)
    # A worker takes whole files, in the order given, since their tests share servers.
    spread = ["-n", str(workers), "--dist", "loadfile", "--no-loadscope-reorder"]
    return ["pytest", "-q", *spread, "-m", markers, *options]


def sqlite_tests(markers: str, options: list[str]) -> Check:
    command = pytest_command(markers, options)
    return Check("tests on SQLite", command, {"TEST_POSTGRES_URL": ""})


def postgres_tests(url: str, options: list[str]) -> Check:
    command = pytest_command(POSTGRES_TESTS, options)
    # The options may choose only tests that need no second run.
    statuses = (0, NO_TESTS_CHOSEN) if options else (0,)
    return Check("tests on PostgreSQL", command, {"TEST_POSTGRES_URL": url}, statuses)


def has_memory_disk() -> bool:
    """Whether there is one with room, from which the package tests may run programs."""
    if not MEMORY_DISK.is_dir() or os.statvfs(MEMORY_DISK).f_flag & os.ST_NOEXEC:
        return False
    return shutil.disk_usage(MEMORY_DISK).free > SCRATCH_BYTES


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Holds every temporary file, in memory if it can, which is faster than a disk."""
    place = MEMORY_DISK if has_memory_disk() else None
    with tempfile.TemporaryDirectory(dir=place, ignore_cleanup_errors=True) as folder:
        # PostgreSQL may run as another user.
        os.chmod(folder, 0o711)
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        yield folder


def measure_coverage(tests: list[Check], folder: str) -> None:
    for number, check in enumerate(tests):
        check.command += ["--cov", "--cov-report="]
        check.environment["COVERAGE_FILE"] = f"{folder}/{number}/.coverage"
        Path(folder, str(number)).mkdir()


def report_coverage(folder: str) -> None:
    coverage = [sys.executable, "-m", "coverage"]
    print("\n== coverage", flush=True)
    subprocess.run([*coverage, "combine", "--quiet", *Path(folder).glob("*/.coverage")])
    subprocess.run([*coverage, "report"])
    subprocess.run([*coverage, "html"])


def missing_programs() -> list[str]:
    found = {
        "PostgreSQL with pgvector": services.postgres_folder(),
        "Redis": services.redis_program(),
        "Chromium": services.chromium_program(),
        "Node with npm": services.node_program(),
    }
    return [name for name, place in found.items() if not place]


def print_summary(results: list[Result], missing: list[str]) -> None:
    print()
    for result in results:
        verdict = "passed" if result.passed else "FAILED"
        print(f"{verdict}  {result.title} ({result.seconds:.0f} s)")
    for name in missing:
        print(f"SKIPPED whatever needs {name}. docs/development.md says how to get it.")


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        "scripts/test", epilog="Other options go to pytest.", allow_abbrev=False
    )
    parser.add_argument(
        "--quick", action="store_true", help="only lint and the fast tests, on SQLite"
    )
    parser.add_argument(
        "--coverage", action="store_true", help="also report the lines that tests ran"
    )
    return parser.parse_known_args()


def main() -> int:
    arguments, pytest_options = parse_arguments()
    checks = lint_checks()
    missing = []
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        if arguments.quick:
            tests = [sqlite_tests(QUICK_TESTS, pytest_options)]
        else:
            services.download_missing()
            missing = missing_programs()
            checks.append(Check("mypy", ["mypy"]))
            tests = [sqlite_tests("", pytest_options)]
            if services.postgres_folder():
                postgres = stack.enter_context(services.Postgres("-F"))
                tests.append(postgres_tests(postgres.url, pytest_options))

        if arguments.coverage:
            measure_coverage(tests, folder)
        results = run_together([*checks, *tests])
        if arguments.coverage:
            report_coverage(folder)

    print_summary(results, missing)
    if missing and os.environ.get("CI"):
        return 1
    return 0 if all(result.passed for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
