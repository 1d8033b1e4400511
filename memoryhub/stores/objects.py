"""Backends and stores that a program hands over as objects, and what each one holds.

An object has no name that outlasts its process, and two of one class may keep their
entries in different places. So each copy is recorded, and counts as removed only when
its own object deleted it, or one that is shown to reach the same place.
"""

import inspect
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from memoryhub.core.crypto import keyed_digest
from memoryhub.core.environment import DOTTED_PATH
from memoryhub.stores import plugins
from memoryhub.stores.models import HeldCopy, PendingRemoval

Kind = PendingRemoval.Kind

PREFIX = "python-"
# Leaves room for an object's number within the 40 characters of a stored name.
FAMILY_LENGTH = 32
WIDEST_SEARCH = 100_000
_naming = threading.Lock()


def is_object(name: str) -> bool:
    """Whether this names a program's object, and not a class in the settings."""
    path = settings.AGENT_MEMORY_BACKENDS.get(name) or settings.MEMORYHUB_STORES.get(
        name
    )
    return name.startswith(PREFIX) and not DOTTED_PATH.fullmatch(path or "")


def family_of(name: str) -> str:
    """The name that all objects of one class share: `python-Class`."""
    return name.partition("~")[0][:FAMILY_LENGTH]


def result_field(result: Any, name: str) -> Any:
    """A field of a store's search result, which may be a dict or an object."""
    if isinstance(result, Mapping):
        return result.get(name)
    return getattr(result, name, None)


def _place_of(given: Any) -> str:
    """A digest of how the object was set up, or "" if its attributes don't show that.

    They do if it keeps each argument of its constructor as a plain value.
    """
    attributes = {
        name.lstrip("_"): value
        for name, value in getattr(given, "__dict__", {}).items()
    }
    setup = {
        name: value
        for name, value in attributes.items()
        if isinstance(value, str | PurePath)
    }
    try:
        arguments = inspect.signature(type(given)).parameters
    except ValueError:
        return ""
    for name in arguments:
        setup[name] = attributes.get(name, NotImplemented)
        if not isinstance(setup[name], str | PurePath | int | float | None):
            return ""
    return keyed_digest("place", repr(sorted(setup.items())))


class Handed:
    """Stands in for a program's object, and records what it is given."""

    kind: Kind

    def __init__(self, given: Any, name: str) -> None:
        self.given = given
        self.name = name
        self.family = family_of(name)
        self.token = secrets.token_hex(8)
        self.place = _place_of(given)
        self.path = plugins.adopt(f"{self.kind} {name}", self)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.given, attribute)

    def holds(self, key: str) -> bool:
        raise NotImplementedError

    def note_copy(self, key: str) -> None:
        """Call before the write, so that a crash can't leave an unrecorded copy."""
        copies = _copies(self.kind, self.family, key)
        holders = set(copies.values_list("holder", flat=True))
        # If it has the entry already, an earlier object's record covers this place.
        if self.token in holders or (holders and self.holds(key)):
            return
        HeldCopy.objects.create(
            kind=self.kind,
            family=self.family,
            key=key,
            holder=self.token,
            place=self.place,
        )

    def delete(self, key: str) -> None:
        copies = _copies(self.kind, self.family, key)
        own = copies.filter(holder=self.token)
        shares_a_copy = not own.exists() and copies.exists() and self.holds(key)
        plugins.call(self.given.delete, key)
        own.delete()
        twins = {twin.token: twin for twin in _alive(self.kind, self.family)}
        of_the_ended = copies.exclude(holder__in=twins)
        if self.place and of_the_ended.filter(place=self.place).delete()[0]:
            return
        if not shares_a_copy:
            return
        # One record described the copy that has just gone: an emptied twin's, if any.
        of_emptied_twins = [
            copy
            for copy in copies.filter(holder__in=twins)
            if not twins[copy.holder].holds(key)
        ]
        for copy in [*of_emptied_twins, *of_the_ended][:1]:
            copy.delete()


class HandedBackend(Handed):
    kind = Kind.HISTORY

    def set(self, key: str, messages: Any) -> Any:
        self.note_copy(key)
        return self.given.set(key, messages)

    def holds(self, key: str) -> bool:
        return bool(plugins.call(self.given.get, key))


class HandedStore(Handed):
    kind = Kind.MEMORY

    def save(self, content: str, metadata: dict[str, Any]) -> Any:
        self.note_copy(metadata["id"])
        return self.given.save(content, metadata)

    def holds(self, key: str) -> bool:
        """A store can only be searched: for nothing, or failing that for a word."""
        for query in ("", "memory"):
            # A store that won't say is not known to hold it, and the removal waits.
            with suppress(Exception):
                for result in plugins.call(self.given.search, query, WIDEST_SEARCH):
                    if result_field(result, "metadata")["id"] == key:
                        return True
        return False


def _copies(kind: str, family: str, key: str) -> QuerySet[HeldCopy]:
    return HeldCopy.objects.filter(kind=kind, family=family, key=key)


def _alive(kind: str, family: str) -> Iterator[Handed]:
    for found in plugins.loaded():
        if isinstance(found, Handed) and (found.kind, found.family) == (kind, family):
            yield found


def hand_over(wrapper: type[Handed], given: Any) -> tuple[Handed, bool]:
    """The object's stand-in, and whether the object is new to this process."""
    family = family_of(PREFIX + type(given).__name__)
    with _naming:
        twins = list(_alive(wrapper.kind, family))
        for twin in twins:
            if twin.given is given:
                return twin, False
        name = f"{family}~{len(twins) + 1}" if twins else family
        return wrapper(given, name), True


def families_holding(kind: str, key: str) -> set[str]:
    copies = HeldCopy.objects.filter(kind=kind, key=key)
    return set(copies.values_list("family", flat=True))


def remove(kind: str, name: str, key: str) -> bool:
    """Deletes the entry from this process's objects. True if no copy is left."""
    family = family_of(name)
    for handed in _alive(kind, family):
        handed.delete(key)
    return not _copies(kind, family, key).exists()
