"""Finds the signals that a message's own words show, with two classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connection

from memoryhub.classifier.classifier import Classifier, classifier_for
from memoryhub.classifier.weights import Chances
from memoryhub.conversations.models import Message
from memoryhub.language.registry import current_language
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.signals.models import Signal
from memoryhub.text.sentences import sentences

# The label of examples that show no signal. Each other label is a signal's name.
CALM = "calm"
# A piece shows a signal if it is this likely not to be calm.
LIKELY = 0.75
# A piece whose words give it a lower chance than this isn't worth embedding.
HOPELESS = 0.1
# Nor is one that its words settle.
CERTAIN = 0.98
MOST_EMBEDDED = 3
# Of a long message, this much is read at each end.
CHARACTERS_AT_EACH_END = 2000
# Fewer words say too little once they are cut from their sentence.
SHORTEST_CLAUSE = 2
# An agent refuses at the start of its reply, if at all.
REPLY_SENTENCES = 5


@dataclass
class Piece:
    """A sentence or a clause, with the chance of each label."""

    text: str
    classifier: Classifier
    chances: Chances

    @property
    def trouble(self) -> float:
        return 1 - self.chances[CALM]

    @property
    def likeliest_signal(self) -> str:
        return max(self.chances.keys() - {CALM}, key=self.chances.__getitem__)


def classifiers() -> dict[str, Classifier]:
    """The classifier for each role that the language has examples of."""
    trouble = current_language().trouble
    folders = {"user": trouble.complaints, "assistant": trouble.replies}
    return {role: classifier_for(path) for role, path in folders.items() if path}


def fit_for_model() -> None:
    for classifier in classifiers().values():
        classifier.fit_for_model()


def own_sentences(message: Message) -> list[str]:
    """What a user says, without what they paste or hand over to be worked on."""
    text, _ = current_language().facts.split_off_quoted(message.text)
    if len(text) > 2 * CHARACTERS_AT_EACH_END:
        text = f"{text[:CHARACTERS_AT_EACH_END]}\n{text[-CHARACTERS_AT_EACH_END:]}"
    return sentences(text)


def _texts_of(message: Message) -> list[str]:
    if message.role == "assistant":
        # Whole sentences, since "but 8 is free" undoes "I can't do 7".
        return sentences(message.spoken[:CHARACTERS_AT_EACH_END])[:REPLY_SENTENCES]
    texts = []
    for sentence in own_sentences(message):
        texts.append(sentence)
        clauses = current_language().trouble.clauses_of(sentence)
        texts += [one for one in clauses if len(one.split()) >= SHORTEST_CLAUSE]
    return list(dict.fromkeys(texts))


def _pieces_of(message: Message) -> list[Piece]:
    classifier = classifiers().get(message.role)
    # The built-in responder has fixed words, which are no agent's doing.
    if classifier is None or message.origin == Message.Origin.BUILTIN:
        return []
    return [
        Piece(text, classifier, classifier.by_words(text))
        for text in _texts_of(message)
    ]


def _worth_embedding(pieces: list[Piece]) -> list[Piece]:
    doubtful = [piece for piece in pieces if HOPELESS <= piece.trouble < CERTAIN]
    doubtful.sort(key=lambda piece: piece.trouble, reverse=True)
    return doubtful[:MOST_EMBEDDED]


def _judge_by_meaning(pieces: list[Piece]) -> None:
    """Judges the pieces again, with their vectors, if the model gives any."""
    # A transaction holds locks, and must not wait for a model.
    if connection.in_atomic_block:
        return
    pieces = [piece for piece in pieces if piece.classifier.takes_vectors()]
    if not pieces:
        return
    vectors = embedder().embed_promptly([piece.text for piece in pieces])
    for piece, vector in zip(pieces, vectors or [], strict=False):
        piece.chances = piece.classifier.chances(piece.text, vector)


def signals_in(messages: Sequence[Message]) -> set[tuple[int, str]]:
    """Each signal that the messages' words show, as a message's key and a name."""
    pieces = {message.pk: _pieces_of(message) for message in messages}
    _judge_by_meaning(
        [piece for own in pieces.values() for piece in _worth_embedding(own)]
    )
    found = {
        (pk, piece.likeliest_signal)
        for pk, own in pieces.items()
        for piece in own
        if piece.trouble >= LIKELY
    }
    for message in messages:
        if message.role == "assistant" and _is_declared_refusal(message):
            found.add((message.pk, Signal.Name.REFUSED))
    return found


def _is_declared_refusal(reply: Message) -> bool:
    """Whether the model's provider says that it refused."""
    content = reply.body.get("content")
    parts = content if isinstance(content, list) else []
    holders = [reply.body, *(part for part in parts if isinstance(part, dict))]
    return any(holder.get("refusal") for holder in holders)
