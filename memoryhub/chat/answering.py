"""Chooses what the built-in responder quotes: only what was asked, out of a prompt."""

from typing import NamedTuple

import numpy as np

from memoryhub.chat import matters
from memoryhub.chat.prompting.gathering import only_asks
from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.chat.prompting.repeats import GAP
from memoryhub.conversations.models import Context, ContextItem, Message
from memoryhub.conversations.summary import user_lines
from memoryhub.conversations.window import Turn
from memoryhub.conversations.wire.shaping import FILLER
from memoryhub.core.database import Vector
from memoryhub.language.asking import Grievance, Stance
from memoryhub.language.candidates import Reason
from memoryhub.language.registry import current_language
from memoryhub.learning import builtin
from memoryhub.memories.models import Memory
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.queries.following import query_for
from memoryhub.recall.queries.query import Query, local_today
from memoryhub.recall.relevance import evidence, is_relevant
from memoryhub.text.masking import excerpt_without_secrets
from memoryhub.text.sentences import sentences
from memoryhub.text.terms import index_terms
from memoryhub.text.tokens import content_text

Kind = ContextItem.Kind
MOST_QUOTES = 3
MOST_QUOTES_OF_EVERYTHING = 10
LONGEST_MESSAGE_READ = 4000
MOST_LINES_READ = 60
MOST_MESSAGES_READ = 10
# A second quotation must match nearly as well as the best one.
CLOSE_TO_BEST = 0.75
# From this score, a text matches too well to give way to one in other words.
PLAIN_MATCH = 0.75


class Found(NamedTuple):
    score: float
    text: str
    # A name in another result led to it, so it needn't fit the question's own words.
    is_by_name: bool = False


def query_of(context: Context) -> Query:
    """The query of a prompt that was just built, with the turns that it leans on."""
    before = []
    for seq, message in context.window:
        if seq == context.question_seq:
            break
        if seq != FILLER:
            before.append(Turn(seq, message))
    return query_for(context.query, before, local_today(context.user))


def _said_in_window(context: Context) -> list[str]:
    """The user's sentences in the window, but for the question and what is withheld."""
    hidden = {context.question_seq, FILLER}
    if context.session_id:
        seqs = [seq for seq, _ in context.window]
        in_window = Message.objects.filter(session=context.session_id, seq__in=seqs)
        hidden.update(in_window.exclude(withheld="").values_list("seq", flat=True))
    said = []
    for seq, message in context.window:
        if message["role"] == "user" and seq not in hidden:
            text = content_text(message["content"])
            said += sentences(excerpt_without_secrets(text, 0, LONGEST_MESSAGE_READ))
    return said


def _said_on_asked_days(context: Context, query: Query) -> list[str]:
    """The user's messages in the window, which search skips, from those days."""
    seqs = [seq for seq, _ in context.window if seq != context.question_seq]
    in_window = Message.objects.filter(
        session=context.session_id, seq__in=seqs, role="user", withheld=""
    )
    asked = [days for days in query.days if days.stance == Stance.ASKED]
    return [
        excerpt_without_secrets(message.text, 0, LONGEST_MESSAGE_READ)
        for message in in_window.order_by("seq")
        if any(days.first <= message.said_on <= days.last for days in asked)
    ]


def _unscored_lines(prompt: Prompt) -> list[str]:
    """What is in the prompt without a search: variables, corrections and history."""
    used = [item for item in prompt.items if not item.dropped and item.score is None]
    lines = []
    for item in used:
        is_empty_variable = item.kind == Kind.VARIABLE and not item.rendered
        if item.is_recalled and not is_empty_variable:
            lines.append(item.content)
    for item in used:
        if item.kind == Kind.SUMMARY:
            lines += user_lines(item.content)
    lines += _said_in_window(prompt.context)
    statements = [line for line in dict.fromkeys(lines) if not only_asks(line)]
    return statements[-MOST_LINES_READ:]


def _relevant_lines(
    query: Query, lines: list[str], vectors: list[Vector] | None
) -> list[Found]:
    """The lines that fit the query."""
    if not lines:
        return []
    wordings = [vector for vector, decides in query.wordings() if decides]
    if vectors and wordings:
        similarity = (np.array(vectors) @ np.array(wordings).T).max(axis=1)
    else:
        similarity = np.full(len(lines), np.nan)
    wanted = set(query.telling_terms)
    coverage = [
        len(wanted.intersection(index_terms(line))) / max(len(wanted), 1)
        for line in lines
    ]
    topics = current_language().vocabulary.topics
    on_topic = [bool(query.topics.intersection(topics(line))) for line in lines]
    relevant = is_relevant(similarity, coverage, on_topic) | query.asks_for_everything
    scores = evidence(similarity, coverage, on_topic)
    return [
        Found(float(score), line)
        for score, line, fits in zip(scores, lines, relevant, strict=True)
        if fits
    ]


def _users_own(items: list[ContextItem]) -> dict[str, Vector | None]:
    """The user's facts and best messages, each with its vector if one is stored."""
    facts = {item.ref: item.content for item in items if item.kind == Kind.MEMORY}
    own = Memory.objects.filter(public_id__in=facts, name="").exclude(user=None)
    texts: dict[str, Vector | None] = {}
    for ref, vector, label in own.values_list("public_id", "vector", "embedding_model"):
        texts[facts[ref]] = vector if label == embedder().label else None
    said = [item for item in items if item.kind == Kind.MESSAGE][:MOST_MESSAGES_READ]
    excerpts = {item.ref: item.content for item in said}
    by_user = Message.objects.filter(public_id__in=excerpts, role="user")
    for ref in by_user.values_list("public_id", flat=True):
        texts.setdefault(excerpts[ref], None)
    return texts


def _in_other_words(
    query: Query, prompt: Prompt, lines: dict[str, Vector | None]
) -> list[str]:
    """What tells of the matter that is asked about, past the relevance cut too."""
    shown = [item for item in prompt.items if item.part and not item.dropped]
    if not shown and not lines:
        return []
    matter = matters.asked_about(query.subject)
    if matter is None:
        return []
    known = lines | _users_own(shown)
    missing = [text for text, vector in known.items() if vector is None]
    if missing:
        known.update(zip(missing, embedder().embed(missing) or [], strict=False))
    vectors = [vector for vector in known.values() if vector is not None]
    has_all = len(vectors) == len(known)
    told = matter.told_by(list(known), vectors if has_all else None)
    if not matter.is_told_of_others:
        is_about_another = current_language().facts.is_about_another
        told = [text for text in told if not is_about_another(query.subject, text)]
    return [text for text in told if not _is_make_believe(text)]


def _is_make_believe(text: str) -> bool:
    """Whether the text supposes something, and states no fact."""
    reasons = {candidate.reason for candidate in builtin.extract(text, by_words=True)}
    return Reason.HYPOTHETICAL in reasons and None not in reasons


def _is_empty_remainder(text: str) -> bool:
    """As "I already told you …" is, once its fact has a line of its own."""
    return GAP in text and current_language().search.grievance_in([text]) == Grievance()


def _repeats(text: str, quote: str) -> bool:
    """Whether one of the two holds every term of the other."""
    terms = set(index_terms(text))
    quoted_terms = set(index_terms(quote))
    return terms <= quoted_terms or quoted_terms <= terms


def _first_distinct(texts: list[str], most: int) -> list[str]:
    chosen: list[str] = []
    for text in texts:
        if len(chosen) < most and not any(_repeats(text, one) for one in chosen):
            chosen.append(text)
    return chosen


def _fitting(query: Query, found: list[Found]) -> list[Found]:
    """Those that state something, and of the one who is asked about. Best first."""
    is_about_another = current_language().facts.is_about_another
    subject = query.subject.strip()
    fitting = [
        one
        for one in found
        if one.is_by_name or not is_about_another(subject, one.text)
        if not _is_make_believe(one.text) and not _is_empty_remainder(one.text)
    ]
    return sorted(fitting, key=lambda one: -one.score)


def _closest(found: list[Found]) -> list[Found]:
    """The best, those nearly as good, and the best that a name led to."""
    if not found:
        return []
    close = [one for one in found if one.score >= CLOSE_TO_BEST * found[0].score]
    by_name = [one for one in found if one.is_by_name]
    return [*close[:1], *by_name[:1], *close[1:]]


def best_quotes(prompt: Prompt) -> list[str]:
    """The texts in the prompt that best answer the question."""
    query = query_of(prompt.context)
    if query.is_small_talk:
        return []
    recalled = [
        Found(item.score, item.content, bool(item.signals.get("name")))
        for item in prompt.items
        if item.score is not None and item.is_recalled
    ]
    if query.asks_only_for_days:
        texts = [one.text for one in sorted(recalled, key=lambda one: -one.score)]
        texts += _said_on_asked_days(prompt.context, query)
        return _first_distinct(texts, MOST_QUOTES_OF_EVERYTHING)

    lines = _unscored_lines(prompt)
    vectors = embedder().embed(lines) if lines else None
    found = _fitting(query, recalled + _relevant_lines(query, lines, vectors))
    if query.asks_for_everything:
        return _first_distinct([one.text for one in found], MOST_QUOTES_OF_EVERYTHING)

    closest = _closest(found)
    # Without vectors, one shared word can make a full score.
    if closest and closest[0].score >= PLAIN_MATCH and query.vector() is not None:
        return _first_distinct([one.text for one in closest], MOST_QUOTES)
    known: dict[str, Vector | None] = dict.fromkeys(lines)
    known.update(zip(lines, vectors or [], strict=False))
    told = _in_other_words(query, prompt, known)
    texts = [one.text for one in closest]
    if told and not set(told).intersection(texts):
        # "I work at Initech" shares a word with "How do I get to work?", and no more.
        texts = told
    return _first_distinct(texts, MOST_QUOTES)
