"""Loads the word lists beside this module, in the forms in which they are looked up."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from memoryhub.language.en.stemming import stem
from memoryhub.language.meanings import Change

Meaning = TypeVar("Meaning")
NEEDS = {"nothing": Change.NONE, "marker": Change.MARKED, "switch": Change.SWITCH}
FRAME_KINDS = ("frames", "likely", "possible")


class Phrases(Generic[Meaning]):
    """Phrases of one or more words, each with its meanings."""

    def __init__(self) -> None:
        self._meanings: dict[tuple[str, ...], list[Meaning]] = defaultdict(list)
        self._longest: dict[str, int] = {}

    def add(self, phrase: Sequence[str], meaning: Meaning) -> None:
        self._meanings[tuple(phrase)].append(meaning)
        self._longest[phrase[0]] = max(len(phrase), self._longest.get(phrase[0], 0))

    def may_begin(self, words: Iterable[str]) -> bool:
        return any(word in self._longest for word in words)

    def of(self, phrase: Sequence[str]) -> list[Meaning]:
        return self._meanings.get(tuple(phrase), [])

    def at(self, keys: Sequence[str], start: int) -> tuple[int, list[Meaning]]:
        """The length and the meanings of the longest phrase that begins at `start`."""
        if start >= len(keys):
            return 0, []
        longest = min(self._longest.get(keys[start], 0), len(keys) - start)
        for length in range(longest, 0, -1):
            if meanings := self.of(keys[start : start + length]):
                return length, meanings
        return 0, []


@dataclass(frozen=True)
class Slot:
    """One entry of slots.toml, which explains the fields."""

    name: str
    needs: Change
    sort: str = ""
    verbs: frozenset[str] = frozenset()
    # Every term of its nouns, and every term that hints at it.
    noun_terms: frozenset[str] = frozenset()
    cues: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Place:
    scale: str
    # Empty if it isn't known.
    country: str = ""


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def listed(text: str) -> list[str]:
    return [" ".join(item.split()) for item in text.split(",") if item.strip()]


def terms_of(phrase: str) -> list[str]:
    return stem(phrase.split())


_words = _load("words.toml")
_names = _load("names.toml")

SAME_WORDS: dict[str, str] = _words["same"]
# Two neighbouring letters that were typed in the wrong order.
TYPOS = {
    word[:place] + word[place + 1] + word[place] + word[place + 2 :]: word
    for word in listed(_words["forms"]["often_mistyped"])
    for place in range(1, len(word) - 1)
}
REWORDINGS: Phrases[list[str]] = Phrases()
for _phrase, _rewording in _words["rewordings"].items():
    REWORDINGS.add(_phrase.split(), _rewording.split())

MARKS: Phrases[str] = Phrases()
for _mark, _text in _words["marks"].items():
    for _phrase in listed(_text):
        MARKS.add(_phrase.split(), _mark)

VERBS: Phrases[str] = Phrases()
for _verb, _text in _words["verbs"].items():
    for _phrase in listed(_text):
        VERBS.add(terms_of(_phrase), _verb)


@cache
def words_for(form: str) -> frozenset[str]:
    return frozenset(listed(_words["forms"][form]))


def terms_for(form: str) -> frozenset[str]:
    return frozenset(stem(words_for(form)))


def verb_named(word: str) -> str:
    """What a verb of the lists is called once it is read."""
    if word in _words["verbs"]:
        return word
    return stem([word])[0]


def _verb_and_object(phrase: str) -> tuple[str, str]:
    verb, _, rest = phrase.partition(" ")
    return verb_named(verb), " ".join(terms_of(rest))


SLOTS: dict[str, Slot] = {}
NOUNS: Phrases[Slot] = Phrases()
# Each with the first of its spellings.
VALUES: Phrases[tuple[Slot, str]] = Phrases()
# By verb and preposition, each with the kind of frame.
FRAMES: dict[tuple[str, str], list[tuple[Slot, str]]] = defaultdict(list)


def _add_slot(name: str, entry: dict[str, str]) -> None:
    nouns = [terms_of(noun) for noun in listed(entry.get("nouns", ""))]
    values = [value.split(" = ") for value in listed(entry.get("values", ""))]
    cues = {noun[-1] for noun in nouns}
    cues.update(stem(form.split()[0] for value in values for form in value))
    cues.update(stem(frame.split()[0] for frame in listed(entry.get("frames", ""))))
    slot = SLOTS[name] = Slot(
        name,
        NEEDS[entry["needs"]],
        entry.get("sort", ""),
        verbs=frozenset(map(verb_named, listed(entry.get("verbs", "")))),
        noun_terms=frozenset(term for noun in nouns for term in noun),
        cues=frozenset(cues),
    )
    for noun in nouns:
        NOUNS.add(noun, slot)
    for spellings in values:
        for spelling in spellings:
            VALUES.add(spelling.split(), (slot, spellings[0]))
    for kind in FRAME_KINDS:
        for frame in listed(entry.get(kind, "")):
            verb, _, preposition = frame.partition(" ")
            FRAMES[verb_named(verb), preposition].append((slot, kind))


for _name, _entry in _load("slots.toml").items():
    _add_slot(_name, _entry)


def _endings(table: dict[str, str]) -> dict[tuple[str, str], list[tuple[str, str]]]:
    """By verb and object: the verbs and objects that it ends. A slot has no object."""
    return {
        _verb_and_object(event): [
            (ended, "") if ended in SLOTS else _verb_and_object(ended)
            for ended in listed(text)
        ]
        for event, text in table.items()
    }


OUTCOMES = _endings(_words["outcomes"])
CHANGES = _endings(_words["changes"])

PLACES: Phrases[Place] = Phrases()


def _add_places(text: str, place: Place) -> None:
    for name in listed(text):
        PLACES.add(name.split(), place)


for _country in _names["country"]:
    _called = listed(_country["names"])[0]
    _add_places(_country["names"], Place("country", _called))
    for _scale in ("region", "town", "district"):
        _add_places(_country.get(f"{_scale}s", ""), Place(_scale, _called))
_add_places(_names["elsewhere"]["countries"], Place("country", "elsewhere"))
_add_places(_names["elsewhere"]["towns"], Place("town", "elsewhere"))
_add_places(_names["elsewhere"]["continents"], Place("continent"))

NAMES: Phrases[str] = Phrases()
for _sort, _text in _names["names"].items():
    for _phrase in listed(_text):
        NAMES.add(_phrase.split(), _sort)

SORT_EXAMPLES = {sort: listed(text) for sort, text in _names["examples"].items()}

# For each term, those of the words that are read as it. Stored facts may hold any.
SPELLINGS: dict[str, set[str]] = defaultdict(set)
for _word, _same in SAME_WORDS.items():
    SPELLINGS[terms_of(_same)[0]].update(stem([_word]))
for _phrase, _rewording in _words["rewordings"].items():
    for _term in terms_of(_rewording):
        SPELLINGS[_term].add(terms_of(_phrase)[-1])
