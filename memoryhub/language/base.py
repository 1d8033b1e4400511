"""What a language must tell the rest of MemoryHub.

A `Language` has seven parts. It needs its own `Vocabulary`, `Facts` and `Replies`.
Every method that isn't abstract has a default that recognises nothing, so a language
can start small. A "term" is a word that has been through `Vocabulary.stem`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from memoryhub.language.asking import Grievance, Name, NamedDays, Question, Reliance
from memoryhub.language.candidates import Candidate
from memoryhub.language.meanings import Caption, Claim, Reading, Target
from memoryhub.language.verdicts import Judge
from memoryhub.language.view import Span
from memoryhub.language.words import words


class Vocabulary(ABC):
    """The words of the language. They are given in lower case, without accents."""

    # Words that are too common to search for.
    stop_words: frozenset[str] = frozenset()
    # Words whose full stop ends no sentence, as they are written: "Dr", "e.g".
    abbreviations: tuple[str, ...] = ()
    # The terms of each broad topic. A topic's name becomes a tag on facts.
    topic_terms: Mapping[str, frozenset[str]] = {}

    @abstractmethod
    def stem(self, found: Iterable[str]) -> list[str]:
        """A term for each word, the same for all its forms. Threads share this."""

    def spell_out(self, text: str) -> str:
        """Undoes contractions in lower-case text, so that "i'm" equals "i am"."""
        return text

    def condense_passage(self, text: str) -> str:
        """Drops the words that a local embedding model can do without."""
        return text

    def condense_query(self, text: str) -> str:
        """Does the same for a query."""
        return text

    def content_terms(self, text: str) -> list[str]:
        """The text's terms without stop words, each once, in order."""
        kept = [word for word in words(text) if word not in self.stop_words]
        return list(dict.fromkeys(self.stem(kept)))

    def topics(self, text: str) -> list[str]:
        """The topics that have a term in the text."""
        terms = set(self.stem(words(text)))
        return [topic for topic, known in self.topic_terms.items() if terms & known]


class Facts(ABC):
    """How facts are stated, changed and taken back."""

    # The folder of labelled clauses that the classifier is fitted to, if any.
    examples: Path | None = None
    # The word that asks for a fact to be kept.
    remember_word: str = ""
    # The topic that every fact in a slot is tagged with.
    slot_topics: Mapping[str, str] = {}
    # Examples of each sort of name, by which an embedding model tells others.
    sort_examples: Mapping[str, list[str]] = {}
    # Terms that a model may add to a fact that it gives without a quote, as "user".
    framing_terms: frozenset[str] = frozenset()

    @abstractmethod
    def extract(
        self, sentences: list[str], judge: Judge, turn_before: list[str]
    ) -> list[Candidate]:
        """Each piece of a message, as a fact, an order to forget, or neither.

        `turn_before` has the last sentences of the assistant's turn that it follows.
        """

    @abstractmethod
    def claim_of(self, statement: str) -> Claim:
        """The main thing that a statement claims. Any text has a claim."""

    @abstractmethod
    def target_of(self, order: str) -> Target:
        """What is to be forgotten, given the words that name it: "my address"."""

    def permits_forgetting(self, sentences: list[str]) -> bool:
        """Whether a model may call the forget tool in answer to this message."""
        return False

    def split_off_quoted(self, text: str) -> tuple[str, list[str]]:
        """A message's own words, and the parts that were pasted or handed over."""
        return text, []

    def read(self, statement: str) -> Reading:
        """All that a statement claims. By default that is its one claim."""
        found = words(statement)
        claim = self.claim_of(statement)
        return Reading((claim,), gist=" ".join(found), cues=claim.value)

    def as_meant(self, statement: str, message: str) -> str:
        """The statement, with any sign of a change that extraction cut off it."""
        return statement

    def is_hedged(self, statement: str, message: str) -> bool:
        """Whether its message frames the statement as untrue, or takes it back."""
        return False

    def is_about_another(self, asked: str, statement: str) -> bool:
        """Whether the words ask about one person or pet, and it tells of another."""
        return False

    def makes_exception(self, sentences: list[str]) -> bool:
        """Whether a message orders everything forgotten but something."""
        return False

    def last_day(
        self, statement: str, said_on: date, *, is_temporary: bool
    ) -> date | None:
        """The last day on which a statement holds, if it says or is known to end."""
        return None

    def is_about_someone_else(self, clause: str, fact_terms: set[str]) -> bool:
        """Whether the clause tells of a person whom the fact's terms leave out."""
        return False


class Search:
    """How questions are asked, and what marks a message that may answer one."""

    # Terms and topics that are too common to show, alone, that a text is relevant.
    weak_terms: frozenset[str] = frozenset()
    weak_topics: frozenset[str] = frozenset()
    # A pattern for what may be joined to a name, as "'s" is.
    name_ending: str = ""
    # Terms that name no subject: "yes" and "again", and "talk" and "happen".
    filler_terms: frozenset[str] = frozenset()
    goings_on_terms: frozenset[str] = frozenset()
    # The terms by which speakers mean themselves, and whom they speak to.
    self_terms: frozenset[str] = frozenset()
    listener_terms: frozenset[str] = frozenset()
    # Names of months that are common words too.
    ambiguous_months: frozenset[str] = frozenset()
    # Terms for people and pets: "wife", "dog".
    being_terms: frozenset[str] = frozenset()
    # A file of example questions and statements, by the matter that they are about.
    matters: Path | None = None

    def named_days(self, query: str, today: date) -> list[NamedDays]:
        """The runs of days that the query names."""
        return []

    def asks_for_several(self, query: str) -> bool:
        """Whether the answer is a list or a count, told bit by bit over time."""
        return False

    def reliance_of(self, message: str) -> Reliance:
        return Reliance.UNKNOWN

    def names_in(self, text: str) -> list[Name]:
        """The names of people, places and things, but for the speaker's own."""
        return []

    def subject_of(self, query: str) -> str:
        """The query without an opening such as "What do you know about"."""
        return query

    def asks_for_everything(self, query: str) -> bool:
        """Whether it asks for all that is known, as "Who am I?" does."""
        return False

    def is_first_person(self, text: str) -> bool:
        """Whether the speakers mention themselves at all. One word must show it."""
        return False

    def tells_of_self(self, sentence: str) -> bool:
        """Whether they tell of themselves, which "help me" does not."""
        return self.is_first_person(sentence)

    def grievance_in(self, sentences: list[str]) -> Grievance:
        """What a complaint of being forgotten is about."""
        return Grievance(named=tuple(sentences))

    def as_asked_by_user(self, question: str) -> str:
        """The agent's question as the user would put it: "Where do I live?"."""
        return question


class Dates:
    """How times are named."""

    def event_date(self, statement: str, said_on: date) -> date | None:
        """The day that a statement points to, counted from the day it was said."""
        return None

    def tells_time(self, text: str) -> bool:
        return False

    def may_tell_time(self, word: str) -> bool:
        """True for some word, as split at spaces, of any text that tells time."""
        return True

    def asks_when(self, query: str) -> bool:
        return False


class Secrets:
    """The words that give away a secret, or say what a number is.

    `view` is the `plain_view` of a text. Masking asks every registered language.
    """

    def spans(self, view: str) -> list[Span]:
        """Where the values of named secrets stand: "my password is hunter2"."""
        return []

    def may_give_secret(self, view: str) -> bool:
        """Whether a secret's name leads on to words that could be its value."""
        return False

    def is_secret_field(self, name: str, value: str) -> bool:
        """Whether a field of structured data, as in {"password": "x"}, holds one."""
        return False

    def caption_before(self, view: str, start: int) -> Caption | None:
        """What the number at `start` is called, if its own clause calls it anything."""
        return None

    def is_mentioned(self, caption: Caption, view: str, start: int) -> bool:
        """Whether any of the last few words is of this kind, in whichever clause."""
        return False


class Trouble:
    """How a conversation shows that it is going badly."""

    # The folders of labelled examples of what users say, and of what agents reply.
    complaints: Path | None = None
    replies: Path | None = None

    def clauses_of(self, sentence: str) -> list[str]:
        """The parts of a sentence that could each be a complaint."""
        return []

    def question_in(self, sentence: str) -> Question | None:
        """What it would ask as a question. None for the ever new "Another one"."""
        return Question(frozenset(words(sentence)))


@dataclass(frozen=True)
class Replies:
    """What the built-in responder says. `{}` stands for the quoted facts."""

    learned: str
    replaced: str
    already_known: str
    held_for_review: str
    forgotten: str
    noted_for_now: str
    recalled: str
    nothing_known: str
    nothing_to_do: str
    # For each `Reason` that a user should hear of, why nothing was done.
    refusals: Mapping[str, str]
    # A quoted fact that is no longer current, with its last day.
    past: str = "{fact} (… {day})"


@dataclass(frozen=True)
class Language:
    vocabulary: Vocabulary
    facts: Facts
    replies: Replies
    search: Search = field(default_factory=Search)
    dates: Dates = field(default_factory=Dates)
    secrets: Secrets = field(default_factory=Secrets)
    trouble: Trouble = field(default_factory=Trouble)
