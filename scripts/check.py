"""Runs every check. In CI, anything that would be skipped is a failure."""

import os
import subprocess
import sys

from scripts import services


def run(title: str, *command: str, **environment: str) -> bool:
    print(f"\n== {title}", flush=True)
    program = os.path.join(os.path.dirname(sys.executable), command[0])
    return (
        subprocess.run([program, *command[1:]], env=os.environ | environment).returncode
        == 0
    )


def main(pytest_options: list[str]) -> int:
    services.download_missing()
    missing = {
        "PostgreSQL with pgvector": not services.postgres_folder(),
        "Redis": not services.redis_program(),
        "Chromium": not services.chromium_program(),
    }
    pytest = ("pytest", "-q", "-n", "2", *pytest_options)
    results = {
        "ruff": run("ruff", "ruff", "check", ".")
        & run("formatting", "ruff", "format", "--check", "."),
        "mypy": run("mypy", "mypy"),
        "import-linter": run("import-linter", "lint-imports"),
        "tests on SQLite": run("tests on SQLite", *pytest, TEST_POSTGRES_URL=""),
    }
    if services.postgres_folder():
        with services.Postgres("-F") as postgres:
            results["tests on PostgreSQL"] = run(
                "tests on PostgreSQL",
                *pytest,
                "-m",
                "not package",
                TEST_POSTGRES_URL=postgres.url,
            )
    print()
    for name, passed in results.items():
        print(f"{'passed' if passed else 'FAILED'}  {name}")
    for name in (name for name, is_missing in missing.items() if is_missing):
        print(
            f"SKIPPED whatever needs {name}, which isn't installed. docs/development.md says how to get it."
        )
    return int(
        not all(results.values())
        or bool(os.environ.get("CI") and any(missing.values()))
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
