"""Backends and stores that a program hands over as objects, and what each one holds.

An object has no name that outlasts its process, and two of one class may keep their
entries in different places. So each copy is recorded as a `HeldCopy`, and counts as
removed only when its own object deleted it, or one that is shown to reach the same
place.

The objects of one class are a "family". Its first is named `python-Class`, and later
ones `python-Class~2` and so on.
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
    if not name.startswith(PREFIX):
        return False
    backend_path = settings.AGENT_MEMORY_BACKENDS.get(name)
    store_path = settings.MEMORYHUB_STORES.get(name)
    return not DOTTED_PATH.fullmatch(backend_path or store_path or "")


def family_of(name: str) -> str:
    """The name that all objects of one class share: `python-Class`."""
    without_number, _, _ = name.partition("~")
    return without_number[:FAMILY_LENGTH]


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
        if name not in attributes:
            return ""
        if not isinstance(attributes[name], str | PurePath | int | float | None):
            return ""
        setup[name] = attributes[name]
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

    @property
    def can_delete(self) -> bool:
        return callable(getattr(self.given, "delete", None))

    def holds(self, key: str) -> bool:
        """Whether the object is seen to have this entry now."""
        raise NotImplementedError

    def note_copy(self, key: str) -> None:
        """Records that the object is about to be given this entry.

        It comes before the write, so that a crash can't leave an unrecorded copy.
        """
        copies = _copies(self.kind, self.family, key)
        holders = set(copies.values_list("holder", flat=True))
        if self.token in holders:
            return
        # If it has the entry already, an earlier object's record covers this place.
        if holders and self.holds(key):
            return
        HeldCopy.objects.create(
            kind=self.kind,
            family=self.family,
            key=key,
            holder=self.token,
            place=self.place,
        )

    def delete(self, key: str) -> None:
        """Deletes the entry, and the records of the copies that went with it."""
        copies = _copies(self.kind, self.family, key)
        own = copies.filter(holder=self.token)
        # It has an entry that only other objects were given, so it shares a place.
        shares_a_copy = not own.exists() and copies.exists() and self.holds(key)
        plugins.call(self.given.delete, key)
        own.delete()

        alive = {handed.token: handed for handed in _alive(self.kind, self.family)}
        of_ended_objects = copies.exclude(holder__in=alive)
        if self.place:
            # An ended object that was set up like this one kept its copy here.
            forgotten, _ = of_ended_objects.filter(place=self.place).delete()
            if forgotten:
                return
        if not shares_a_copy:
            return
        # One record described the copy that has just gone. It is that of a live object
        # which no longer has the entry, or else that of an ended one.
        of_emptied_objects = [
            copy
            for copy in copies.filter(holder__in=alive)
            if not alive[copy.holder].holds(key)
        ]
        candidates = [*of_emptied_objects, *of_ended_objects]
        if candidates:
            candidates[0].delete()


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
        if self.can_delete:
            self.note_copy(metadata["id"])
        return self.given.save(content, metadata)

    def holds(self, key: str) -> bool:
        """Looks for the entry by searching, since a store has no look-up by id.

        It tries the empty query, and then a word, for stores that need one.
        """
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
    """The stand-ins for this process's objects of one family."""
    for found in plugins.loaded():
        if isinstance(found, Handed) and (found.kind, found.family) == (kind, family):
            yield found


def hand_over(wrapper: type[Handed], given: Any) -> tuple[Handed, bool]:
    """The object's stand-in, and whether the object is new to this process."""
    family = family_of(PREFIX + type(given).__name__)
    with _naming:
        earlier = list(_alive(wrapper.kind, family))
        for handed in earlier:
            if handed.given is given:
                return handed, False
        name = family
        if earlier:
            name = f"{family}~{len(earlier) + 1}"
        return wrapper(given, name), True


def families_holding(kind: str, key: str) -> set[str]:
    copies = HeldCopy.objects.filter(kind=kind, key=key)
    return set(copies.values_list("family", flat=True))


def remove(kind: str, name: str, key: str) -> bool:
    """Deletes the entry from this process's objects. True if no copy is left."""
    family = family_of(name)
    for handed in _alive(kind, family):
        if handed.can_delete:
            handed.delete(key)
    return not _copies(kind, family, key).exists()
