"""Has a model read one message. It stores nothing but the tokens that were used."""

from collections.abc import Sequence
from dataclasses import replace

from memoryhub.conversations.models import Message
from memoryhub.conversations.usage import Purpose, record_usage
from memoryhub.core.errors import ModelFailure
from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.utterance import Utterance
from memoryhub.learning.modelled import answers, known_facts, prompt, verdicts
from memoryhub.learning.modelled.answers import Finding
from memoryhub.learning.modelled.evidence import Evidence
from memoryhub.learning.modelled.known_facts import KnownFact
from memoryhub.learning.modelled.nearness import Wording
from memoryhub.learning.utterances import utterance_of
from memoryhub.memories.models import Source
from memoryhub.providers.chat.failures import CONTEXT_TOO_LONG
from memoryhub.providers.chat.model import ChatModel, Messages
from memoryhub.text.sentences import passage_spans
from memoryhub.text.terms import content_terms

# Of a longer message the model gets the start and the end, where people speak.
LONGEST_INPUT = 100_000
# A message that a model finds too long is halved, down to this.
SHORTEST_PART = 2000
GAP = "\n…\n"


def _complete(model: ChatModel, message: Message, messages: Messages) -> str:
    usage = None
    try:
        structured = model.preferring(response_format=answers.RESPONSE_FORMAT)
        completion = structured.complete(messages)
        usage = completion.usage
        return completion.text
    except ModelFailure as failure:
        usage = failure.usage
        raise
    finally:
        record_usage(
            Purpose.EXTRACTION,
            model,
            usage,
            version=message.agent_version,
            session=message.session,
        )


def _ask(
    model: ChatModel, message: Message, utterance: Utterance, known: Sequence[KnownFact]
) -> list[Finding]:
    messages = prompt.messages_for(utterance, known, message.agent_version.remember)
    text = utterance.text
    try:
        return answers.parse(_complete(model, message, messages))
    except ModelFailure as failure:
        if failure.code != CONTEXT_TOO_LONG or len(text) <= SHORTEST_PART:
            raise
    passages = passage_spans(text)
    middle, _ = passages[len(passages) // 2]
    findings = []
    for half in (text[:middle], text[middle:]):
        findings += _ask(model, message, replace(utterance, text=half), known)
    return findings


def _as_stored(candidate: Candidate, sources: list[Source]) -> Candidate:
    """Gives a fact the wording in which its sentence has already yielded it.

    A tool, a "remember" or an earlier reading may have come first. In other words the
    fact would be stored twice, and would escape being muted or superseded.
    """
    if candidate.reason or candidate.forget:
        return candidate
    sentence = Wording(candidate.sentence)
    said = [
        term for term in content_terms(candidate.text) if sentence.credit(term) == 1
    ]
    for source in sources:
        stored = source.memory.content
        is_from_there = source.sentence == candidate.sentence
        if is_from_there and Wording(stored).share_of(said) == 1:
            return replace(candidate, text=stored)
    return candidate


def read(model: ChatModel, message: Message) -> list[Candidate]:
    """What the model makes of the message, checked. May raise a `ModelFailure`."""
    utterance = utterance_of(message)
    text = utterance.text
    unread = []
    if len(text) > LONGEST_INPUT:
        half = LONGEST_INPUT // 2
        unread.append(Candidate(text[half:-half], "", Reason.TOO_LONG))
        utterance = replace(utterance, text=text[:half] + GAP + text[-half:])
    known = known_facts.nearest(message, utterance)
    findings = _ask(model, message, utterance, known)
    found = []
    if findings:
        found = verdicts.judge(findings, known, Evidence(utterance))
    if not found:
        return [Candidate(text, text, Reason.MODEL_FOUND_NOTHING), *unread]
    of_facts = message.sourced.filter(memory__name="")
    sources = list(of_facts.select_related("memory").defer("memory__vector"))
    return [_as_stored(candidate, sources) for candidate in found] + unread
