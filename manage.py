#!/usr/bin/env python3
"""MemoryHub's command line, for a clone. Installed, the program is `memoryhub`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def switch_to_project_environment() -> None:
    environment = Path(__file__).resolve().parent / ".venv"
    python = environment / "bin" / "python"
    if not python.exists() or Path(sys.prefix) == environment:
        sys.exit(
            "MemoryHub's dependencies are not installed. "
            "Run scripts/run once to install them."
        )
    os.execv(python, [str(python), *sys.argv])


if __name__ == "__main__":
    if not all(map(find_spec, ("django", "granian", "huey"))):
        switch_to_project_environment()

    from memoryhub.cli import main

    main()
