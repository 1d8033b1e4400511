"""Reads a whole message: what orders, what answers, and what tells."""

import re
from dataclasses import replace

from memoryhub.language.candidates import LONGEST_SENTENCE, Candidate, Reason
from memoryhub.language.en.commands.forget import has_exception, orders_to_forget
from memoryhub.language.en.commands.remember import to_remember
from memoryhub.language.en.commands.targets import OPENS_A_THING, slot_named
from memoryhub.language.en.extractor.answers import answer_in
from memoryhub.language.en.extractor.pieces import Piece, pieces_of
from memoryhub.language.en.extractor.statements import (
    Verdicts,
    candidates_from,
    texts_to_judge,
)
from memoryhub.language.verdicts import Judge

SELF = re.compile(r"\b(?:i|im|my|we|our)\b", re.IGNORECASE)
ITEM_WORDS = 3
# To refuse what the user asks for takes more than to pass over a remark.
SURELY_SECRET = 0.6


def extract(said: list[str], judge: Judge, turn_before: list[str]) -> list[Candidate]:
    """Returns each piece of the sentences as a fact, an order to forget, or neither."""
    said = _with_lists_joined(said)
    commands = _commands(said)
    # Each run of sentences between commands, by the position of its first.
    runs: dict[int, list[Piece]] = {}
    run_start = 0
    for position, sentence in enumerate(said):
        if position in commands:
            run_start = position + 1
        else:
            runs.setdefault(run_start, []).extend(pieces_of(sentence, position))
    answer = answer_in(runs.get(0, []), turn_before)

    texts = [text for pieces in runs.values() for text in texts_to_judge(pieces)]
    texts += [one.text for found in commands.values() for one in found if _is_kept(one)]
    if answer:
        texts += [answer.as_judged, answer.question_as_judged]
    verdicts = dict(judge(texts))

    by_position = {
        position: [_checked(command, verdicts) for command in found]
        for position, found in commands.items()
    }
    for position, pieces in runs.items():
        by_position[position] = candidates_from(pieces, verdicts)
    if answer and (answered := answer.candidate(verdicts)):
        by_position[0] = [answered, *candidates_from(runs[0][1:], verdicts)]
    return [one for position in sorted(by_position) for one in by_position[position]]


def _with_lists_joined(said: list[str]) -> list[str]:
    """Makes one sentence of a heading and its short items: "I can't eat:", "eggs"."""
    joined: list[str] = []
    is_in_list = False
    for sentence in said:
        is_item = len(sentence.split()) <= ITEM_WORDS and not SELF.search(sentence)
        if is_in_list and is_item and len(joined[-1]) < LONGEST_SENTENCE:
            joined[-1] += f" {sentence}"
        else:
            joined.append(sentence)
            is_heading = sentence.endswith(":") and bool(SELF.search(sentence))
            is_in_list = is_heading and to_remember(sentence) is None
    return joined


def _commands(said: list[str]) -> dict[int, list[Candidate]]:
    """What is to be remembered or forgotten, by the position of its sentence."""
    targets = orders_to_forget(said)
    found: dict[int, list[Candidate]] = {}
    remember_rest = False
    for position, sentence in enumerate(said):
        asked = to_remember(sentence)
        if position in targets:
            target = targets[position]
            found[position] = [Candidate(target, sentence, forget=True, explicit=True)]
        elif has_exception(sentence):
            found[position] = [Candidate(sentence, sentence, Reason.EXCEPTION)]
        elif asked and _only_names_a_fact(asked):
            found[position] = [Candidate(sentence, sentence, Reason.REQUEST)]
        elif asked == "" and position + 1 < len(said):
            remember_rest = True
            found[position] = []
        elif asked == "" and position:
            earlier = said[position - 1]
            found[position - 1] = _explicit(earlier.rstrip(".!"), earlier)
            found[position] = []
        elif asked or (remember_rest and not sentence.endswith("?")):
            found[position] = _explicit(asked or sentence.rstrip(".!"), sentence)
    return found


def _only_names_a_fact(asked: str) -> bool:
    """As "Don't forget my name" does: it tells nothing that could be kept."""
    return len(asked.split()) == 2 and bool(
        OPENS_A_THING.match(asked) and slot_named(asked)
    )


def _explicit(text: str, sentence: str) -> list[Candidate]:
    """What the user asks to have remembered.

    Several statements about the user are kept apart, so that each can change alone.
    """
    parts = [text]
    if len(text) <= LONGEST_SENTENCE:
        pieces = pieces_of(text, 0)
        if len(pieces) > 1 and all(piece.has_subject for piece in pieces):
            parts = [piece.text for piece in pieces]
    return [Candidate(part, sentence, explicit=True) for part in parts]


def _is_kept(command: Candidate) -> bool:
    return not command.forget and command.reason is None


def _checked(command: Candidate, verdicts: Verdicts) -> Candidate:
    """What the user asks for is kept whatever its label, unless it is a secret."""
    if not _is_kept(command):
        return command
    verdict = verdicts[command.text]
    if verdict.chances["secret"] >= SURELY_SECRET:
        return replace(command, reason=Reason.SECRET)
    return replace(command, vector=verdict.vector)
