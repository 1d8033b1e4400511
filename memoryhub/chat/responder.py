"""The built-in responder. It has no model, so it answers in the user's own words."""

from typing import Any

import numpy as np

from memoryhub.chat.gathering import only_asks
from memoryhub.chat.prompt import Prompt
from memoryhub.conversations.models import Context, ContextItem, Message
from memoryhub.conversations.shaping import FILLER
from memoryhub.conversations.summary import user_lines
from memoryhub.language.candidates import Reason
from memoryhub.language.registry import current_language
from memoryhub.learning import builtin
from memoryhub.memories.models import Memory
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.query import Query
from memoryhub.recall.relevance import evidence, is_relevant
from memoryhub.text.masking import excerpt_without_secrets
from memoryhub.text.sentences import sentences, shorten
from memoryhub.text.terms import index_terms
from memoryhub.text.tokens import content_text

Kind = ContextItem.Kind
MOST_QUOTES = 3
MOST_QUOTES_OF_EVERYTHING = 10
LONGEST_QUOTE = 700
LONGEST_MESSAGE_READ = 4000
MOST_LINES_READ = 60
# A second quotation must match nearly as well as the best one.
CLOSE_TO_BEST = 0.75


def _quoted(texts: list[str]) -> str:
    return "; ".join(f"“{shorten(text, LONGEST_QUOTE)}”" for text in texts)


def _facts(lessons: list[dict[str, Any]], outcome: str) -> list[str]:
    return [
        lesson["memory"].content
        for lesson in lessons
        if lesson["outcome"] == outcome and lesson["memory"]
    ]


def _acknowledgements(lessons: list[dict[str, Any]]) -> list[str]:
    """Sentences that say what was learned, forgotten or refused."""
    replies = current_language().replies
    learned = _facts(lessons, "learned")
    known = _facts(lessons, "known")
    doubtful = _facts(lessons, "pending")
    parts = []
    if learned:
        parts.append(replies.learned.format(_quoted(learned)))
    if any(lesson["outcome"] == "learned" and lesson["replaces"] for lesson in lessons):
        parts.append(replies.replaced)
    if known:
        parts.append(replies.already_known.format(_quoted(known)))
    if doubtful:
        parts.append(replies.held_for_review.format(_quoted(doubtful)))
    if any(lesson["outcome"] == "forgot" for lesson in lessons):
        parts.append(replies.forgotten)
    for lesson in lessons:
        refusal = replies.refusals.get(lesson["reason"])
        if refusal and refusal not in parts:
            parts.append(refusal)
    return parts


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


def _relevant_lines(query: Query, lines: list[str]) -> list[tuple[float, str]]:
    """The lines that fit the query, each with its score."""
    if not lines:
        return []
    query_vector = query.vector()
    line_vectors = embedder().embed(lines)
    if line_vectors and query_vector is not None:
        similarity = np.array(line_vectors) @ query_vector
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
        (float(score), line)
        for score, line, fits in zip(scores, lines, relevant, strict=True)
        if fits
    ]


def _is_make_believe(text: str) -> bool:
    """Whether the text supposes something, and states no fact."""
    reasons = {candidate.reason for candidate in builtin.extract(text, by_words=True)}
    return Reason.HYPOTHETICAL in reasons and None not in reasons


def _repeats(text: str, quote: str) -> bool:
    """Whether one of the two holds every term of the other."""
    terms = set(index_terms(text))
    quoted_terms = set(index_terms(quote))
    return terms <= quoted_terms or quoted_terms <= terms


def _best_quotes(prompt: Prompt) -> list[str]:
    """The texts in the prompt that best answer the question."""
    query = Query(prompt.context.query)
    found = [
        (item.score, item.content)
        for item in prompt.items
        if item.score is not None and item.is_recalled
    ]
    found += _relevant_lines(query, _unscored_lines(prompt))
    found = [(score, text) for score, text in found if not _is_make_believe(text)]
    is_about_another = current_language().facts.is_about_another
    found = [
        (score, text)
        for score, text in found
        if not is_about_another(query.subject.strip(), text)
    ]
    found.sort(key=lambda scored: -scored[0])
    if not found:
        return []

    if query.asks_for_everything:
        most = MOST_QUOTES_OF_EVERYTHING
    else:
        most = MOST_QUOTES
        best_score, _ = found[0]
        least_score = CLOSE_TO_BEST * best_score
        found = [(score, text) for score, text in found if score >= least_score]
    chosen: list[str] = []
    for _, text in found:
        if not any(_repeats(text, quote) for quote in chosen):
            chosen.append(text)
    return chosen[:most]


def _dated_quotes(prompt: Prompt, quotes: list[str]) -> str:
    """The quotations, with a note on each that tells of a fact which has ended."""
    refs = [item.ref for item in prompt.items if item.version and not item.dropped]
    with_an_end = Memory.objects.filter(public_id__in=refs, until__isnull=False)
    ended = [memory for memory in with_an_end.defer("vector") if memory.has_ended]
    parts = []
    for quote in quotes:
        part = _quoted([quote])
        days = [one.until for one in ended if one.content in quote]
        if days:
            part = current_language().replies.past.format(fact=part, day=days[0])
        parts.append(part)
    return "; ".join(parts)


def _asks(said: str, reasons: set[Reason | None]) -> bool:
    if said.rstrip().endswith(("?", "？")):
        return True
    return Reason.QUESTION in reasons or Reason.REQUEST in reasons


def respond(prompt: Prompt, lessons: list[dict[str, Any]]) -> str:
    """Says what was learned from the message, and answers it from the prompt."""
    replies = current_language().replies
    said = prompt.context.query
    candidates = builtin.extract(said, by_words=True)
    # The lessons, if there are any, come from a better reading of the message.
    reasons = {lesson["reason"] or None for lesson in lessons}
    reasons = reasons or {candidate.reason for candidate in candidates}
    asks = _asks(said, reasons)
    states_a_fact = None in reasons
    orders_forgetting = any(candidate.forget for candidate in candidates)

    parts = _acknowledgements(lessons)
    if parts and (orders_forgetting or not asks):
        return " ".join(parts)
    if states_a_fact and not asks:
        return replies.noted_for_now

    just_said = [lesson["memory"].statement for lesson in lessons if lesson["memory"]]
    quotes = [quote for quote in _best_quotes(prompt) if quote not in just_said]
    if quotes:
        parts.append(replies.recalled.format(_dated_quotes(prompt, quotes)))
    if parts:
        return " ".join(parts)
    if asks:
        return replies.nothing_known
    return replies.nothing_to_do
