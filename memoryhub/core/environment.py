"""Reads settings from the environment. A bad value is refused by its name."""

import math
import os
import re
import secrets
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from dotenv import dotenv_values

from memoryhub.core.hosts import HostRule

DOTTED_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+")
CLASS_NAME = re.compile(r"[\w-]{1,40}")
YES = ("true", "1", "yes", "on")
NO = ("false", "0", "no", "off")


def refuse(name: str, allowed: str, *, show_value: bool = True) -> ImproperlyConfigured:
    if show_value:
        return ImproperlyConfigured(f"{name} must be {allowed}, not {text(name)!r}.")
    return ImproperlyConfigured(f"{name} must be {allowed}.")


def load_file(path: Path) -> None:
    """Sets the variables of a `.env` file that the environment doesn't have."""
    if not path.is_file():
        return
    # Imported here, so that a start without the file doesn't wait for it.
    from charset_normalizer import from_path

    # Windows editors and PowerShell often save as UTF-16. Other encodings could only
    # be guessed, and a wrong guess would change a password. For the same reason, text
    # that looks like noise is accepted.
    matches = from_path(path, cp_isolation=["utf_8", "utf_16"], threshold=math.inf)
    content = matches.best()
    if content is None:
        raise ImproperlyConfigured(f"{path} is not UTF-8 text. Save it as UTF-8.")
    lines = StringIO(str(content), newline=None)
    for name, value in dotenv_values(stream=lines, interpolate=False).items():
        if value is not None:
            os.environ.setdefault(name, value)


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def verbatim(name: str) -> str:
    """Reads text in which spaces at the ends count."""
    return os.environ.get(name, "")


def words(name: str) -> list[str]:
    return [word.strip() for word in text(name).split(",") if word.strip()]


def number(
    name: str, default: int, *, minimum: int = 1, maximum: float = math.inf
) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < minimum:
        raise refuse(name, f"a whole number, {minimum} or more")
    if int(value) > maximum:
        raise refuse(name, f"at most {maximum}")
    return int(value)


def fraction(name: str, default: float) -> float:
    value = text(name, str(default))
    if not re.fullmatch(r"0?\.[0-9]+", value):
        raise refuse(name, "a number between 0 and 1, such as 0.4")
    return float(value)


def flag(name: str, default: bool = False) -> bool:
    value = text(name, str(default)).lower()
    if value not in YES + NO:
        raise refuse(name, "true or false")
    return value in YES


def choice(name: str, allowed: Sequence[str]) -> str:
    """Reads one of the allowed words. The first is the default."""
    value = text(name, allowed[0]).lower()
    if value not in allowed:
        raise refuse(name, " or ".join(allowed))
    return value


def time_zone(name: str) -> str:
    value = text(name, "UTC")
    try:
        ZoneInfo(value)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise refuse(name, "a time zone's name, such as Europe/London") from error
    return value


def origins(name: str) -> list[str]:
    found = [origin.rstrip("/") for origin in words(name)]
    if not all(re.fullmatch(r"https?://[^/*\s]+", origin) for origin in found):
        raise refuse(
            name, "a comma-separated list of origins, such as https://app.example.com"
        )
    return found


def hosts(name: str) -> list[str]:
    found = words(name)
    try:
        for entry in found:
            HostRule.parse(entry)
    except ValueError as error:
        raise refuse(
            name,
            "a comma-separated list of host names, addresses or networks, such as "
            "hooks.internal,127.0.0.1:9000,10.1.0.0/16",
        ) from error
    return found


def url(name: str, default: str, schemes: Collection[str]) -> str:
    value = text(name, default)
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    # A URL may hold a password.
    refusal = refuse(name, f"a URL that starts with {starts}", show_value=False)
    try:
        parts = urlsplit(value)
        # Reading the port checks it.
        _ = parts.port
    except ValueError as error:
        raise refusal from error
    if value and parts.scheme not in schemes:
        raise refusal
    return value


def secure_url(name: str) -> str:
    """Reads an https address. Plain http is taken only for this machine."""
    value = url(name, "", ("https", "http"))
    parts = urlsplit(value)
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    if parts.scheme == "http" and not is_local:
        raise refuse(name, "a URL that starts with https://", show_value=False)
    return value


def all_or_none(*names: str) -> None:
    given = [name for name in names if text(name)]
    missing = [name for name in names if not text(name)]
    if given and missing:
        raise refuse(missing[0], f"set along with {given[0]}", show_value=False)


def classes(
    name: str, extra_name: str, built_in: dict[str, str]
) -> tuple[str, dict[str, str]]:
    """Returns the default's name, and the path of every selectable class by name.

    A default that is given as a dotted path is named `custom`.
    """
    available = dict(built_in)
    for pair in words(extra_name):
        label, _, path = (part.strip() for part in pair.partition("="))
        is_new_name = CLASS_NAME.fullmatch(label) and label not in built_in
        if not is_new_name or not DOTTED_PATH.fullmatch(path):
            raise refuse(
                extra_name, "a comma-separated list of new_name=dotted.path.Class"
            )
        available[label] = path
    chosen = text(name, "database")
    if DOTTED_PATH.fullmatch(chosen):
        return "custom", {**available, "custom": chosen}
    if chosen not in available:
        raise refuse(name, f"{', '.join(available)} or the dotted path of a class")
    return chosen, available


def private_directory(name: str, default: Path) -> Path:
    path = Path(text(name) or default).expanduser().resolve()
    try:
        path.mkdir(parents=True, exist_ok=True)
        # A folder with other things in it is not ours to lock. Our files are private.
        if not any(path.iterdir()):
            path.chmod(0o700)
    except OSError as error:
        raise refuse(
            name, f"a folder that this user can write to ({error.strerror})"
        ) from error
    return path


def private_file(path: Path) -> Path:
    if not path.exists():
        path.touch(mode=0o600)
    return path


def stored_secret(path: Path) -> str:
    if not path.exists():
        # Linking a finished file lets two first starts race and agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def database(name: str, home: Path) -> dict[str, Any]:
    address = url(name, "", ("postgres", "postgresql", "sqlite"))
    config: dict[str, Any] = {}
    if address:
        config = dict(dj_database_url.parse(address))
    if address.startswith("postgres"):
        return _postgres(config)
    return _sqlite(name, config.get("NAME") or str(home / "memoryhub.sqlite3"))


def _postgres(config: dict[str, Any]) -> dict[str, Any]:
    pool = {
        "min_size": 1,
        "max_size": number("MEMORYHUB_DATABASE_POOL", 20),
        "timeout": 10,
    }
    options = {
        "pool": pool,
        "connect_timeout": 5,
        "prepare_threshold": 1,
        **config.get("OPTIONS", {}),
    }
    return {
        **config,
        "OPTIONS": options,
        "ENGINE": "memoryhub.core.postgres",
        # A streamed response gives its connection back between pieces.
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }


def _sqlite(name: str, file: str) -> dict[str, Any]:
    if file == ":memory:":
        raise refuse(name, "a file's path, as in sqlite:////var/lib/memoryhub.sqlite3")
    try:
        path = private_file(Path(file))
    except OSError as error:
        raise refuse(
            name, f"a file that this user can write to ({error.strerror})"
        ) from error
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(path),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred one that reads, then writes, fails at once as "locked".
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
        },
    }
