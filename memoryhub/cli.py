"""The entry point behind `manage.py` and `memoryhub`."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from memoryhub import __version__


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(f"MemoryHub {__version__}")
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
    try:
        # Django's own runner hides a settings error behind "Unknown command".
        django.setup()
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"MemoryHub cannot start: {error}")
