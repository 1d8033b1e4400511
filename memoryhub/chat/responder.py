"""The built-in responder. It has no language model, so it answers in the user's own words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from memoryhub.chat.gathering import only_asks
from memoryhub.chat.prompt import Prompt
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.language.candidates import Reason
from memoryhub.language.registry import current_language
from memoryhub.learning import builtin
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.query import Query, evidence, is_relevant
from memoryhub.text.masking import excerpt_without_secrets
from memoryhub.text.sentences import sentences, shorten
from memoryhub.text.terms import index_terms
from memoryhub.text.tokens import content_text

Kind = ContextItem.Kind
MOST_QUOTES = 3
MOST_LINES_READ = 60
# A second quotation must match nearly as well as the best one.
CLOSE_TO_BEST = 0.75


def _quoted(texts: list[str]) -> str:
    return "; ".join(f"“{shorten(text, 700)}”" for text in texts)


def _acknowledge(lessons: list[dict[str, Any]]) -> Iterator[str]:
    def facts(outcome: str) -> list[str]:
        return [
            lesson["memory"].content
            for lesson in lessons
            if lesson["outcome"] == outcome and lesson["memory"]
        ]

    replies = current_language().replies
    if learned := facts("learned"):
        yield replies.learned.format(_quoted(learned))
    if any(lesson["outcome"] == "learned" and lesson["replaces"] for lesson in lessons):
        yield replies.replaced
    if known := facts("known"):
        yield replies.already_known.format(_quoted(known))
    if doubtful := facts("pending"):
        yield replies.held_for_review.format(_quoted(doubtful))
    if any(lesson["outcome"] == "forgot" for lesson in lessons):
        yield replies.forgotten
    yield from dict.fromkeys(
        replies.refusals[lesson["reason"]]
        for lesson in lessons
        if lesson["reason"] in replies.refusals
    )


def _in_view(prompt: Prompt) -> list[str]:
    """What the prompt holds that no search has scored: variables, corrections, the summary and the window."""
    context = prompt.context
    used = [item for item in prompt.items if not item.dropped and item.score is None]
    lines = [
        item.content
        for item in used
        if item.version and (item.kind != Kind.VARIABLE or item.rendered)
    ]
    for summary in (item.content for item in used if item.kind == Kind.SUMMARY):
        lines += [
            line.removeprefix("User: ")
            for line in summary.splitlines()
            if line.startswith("User: ")
        ]
    hidden = {context.question_seq}
    if context.session_id:
        seqs = [seq for seq, _ in context.window]
        retracted = Message.objects.filter(
            session=context.session_id, seq__in=seqs
        ).exclude(withheld="")
        hidden.update(retracted.values_list("seq", flat=True))
    for seq, message in context.window:
        if message["role"] == "user" and seq not in hidden:
            lines += sentences(
                excerpt_without_secrets(content_text(message["content"]), 0, 4000)
            )
    return [line for line in dict.fromkeys(lines) if not only_asks(line)][
        -MOST_LINES_READ:
    ]


def _score(query: Query, lines: list[str]) -> list[tuple[float, str]]:
    if not lines:
        return []
    vector, vectors = query.vector(), embedder().embed(lines)
    similarity = (
        np.array(vectors) @ vector
        if vectors and vector is not None
        else np.full(len(lines), np.nan)
    )
    wanted = set(query.telling_terms)
    coverage = [
        len(wanted.intersection(index_terms(line))) / max(len(wanted), 1)
        for line in lines
    ]
    on_topic = [
        bool(query.topics.intersection(current_language().vocabulary.topics(line)))
        for line in lines
    ]
    relevant = is_relevant(similarity, coverage, on_topic) | query.asks_for_everything
    scores = evidence(similarity, coverage, on_topic)
    return [
        (float(score), line)
        for score, line, fits in zip(scores, lines, relevant, strict=True)
        if fits
    ]


def _is_make_believe(text: str) -> bool:
    reasons = {candidate.reason for candidate in builtin.extract(text)}
    return Reason.HYPOTHETICAL in reasons and None not in reasons


def _best_quotes(prompt: Prompt) -> list[str]:
    query = Query(prompt.context.query)
    recalled = [
        (item.score, item.content)
        for item in prompt.items
        if item.score is not None and not item.dropped
    ]
    found = sorted(
        recalled + _score(query, _in_view(prompt)), key=lambda pair: -pair[0]
    )
    found = [(score, text) for score, text in found if not _is_make_believe(text)]
    everything = query.asks_for_everything
    chosen: list[str] = []
    for score, text in found:
        terms = set(index_terms(text))
        is_news = not any(
            terms <= (other := set(index_terms(quote))) or other <= terms
            for quote in chosen
        )
        if is_news and (everything or score >= CLOSE_TO_BEST * found[0][0]):
            chosen.append(text)
    return chosen[: 10 if everything else MOST_QUOTES]


def respond(prompt: Prompt, lessons: list[dict[str, Any]]) -> str:
    replies = current_language().replies
    said = prompt.context.query
    parts = list(_acknowledge(lessons))
    candidates = builtin.extract(said)
    asks = any(
        candidate.reason in (Reason.QUESTION, Reason.REQUEST)
        for candidate in candidates
    )
    asks = asks or said.rstrip().endswith(("?", "？"))
    if (
        not parts
        and not asks
        and any(candidate.reason is None for candidate in candidates)
    ):
        return replies.noted_for_now
    if (asks and not any(candidate.forget for candidate in candidates)) or not parts:
        just_said = [
            lesson["memory"].statement for lesson in lessons if lesson["memory"]
        ]
        if quotes := [
            quote for quote in _best_quotes(prompt) if quote not in just_said
        ]:
            parts.append(replies.recalled.format(_quoted(quotes)))
        elif not parts:
            parts.append(replies.nothing_known if asks else replies.nothing_to_do)
    return " ".join(parts)
