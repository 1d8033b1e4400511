"""The entry point behind `manage.py` and `memoryhub`."""

import os
import sys
import textwrap

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import (
    execute_from_command_line,
    get_commands,
    load_command_class,
)

from memoryhub import __version__


def _overview() -> str:
    """Django's own would bury these commands under dozens that few need."""
    program = os.path.basename(sys.argv[0])
    lines = [f"Usage: {program} COMMAND [--help]", ""]
    for name, app in sorted(get_commands().items()):
        if app.startswith("memoryhub."):
            lines += textwrap.wrap(
                load_command_class(app, name).help,
                width=80,
                initial_indent=f"  {name:15}",
                subsequent_indent=" " * 17,
            )
    lines += ["", f"Django's commands work too: `{program} help --commands` lists all."]
    return "\n".join(lines)


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(f"MemoryHub {__version__}")
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
    try:
        # Django's own runner hides a settings error behind "Unknown command".
        django.setup()
        if sys.argv[1:] in ([], ["--help"], ["-h"], ["help"]):
            print(_overview())
        else:
            execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"MemoryHub cannot start: {error}")
