"""Judges clauses and memories with the classifier fitted to the language's examples."""

from collections.abc import Sequence

from django.db import connection

from memoryhub.classifier.classifier import FOREIGN, Classifier, classifier_for
from memoryhub.core.database import Vector
from memoryhub.language.registry import current_language
from memoryhub.language.verdicts import SURE, Verdict
from memoryhub.providers.embeddings.embedder import embedder

# A clause whose words give it less worth than this isn't worth embedding.
HOPELESS = 0.04
# Of a longer message's clauses, the rest are judged by their words.
MOST_EMBEDDED = 16
# A long clause's vector shows its subject more than what it tells, so its words get a
# say of their own.
LEAST_WORDS_TO_BLEND = 10
SHARE_OF_WORDS = 0.3


def judge_by_words(texts: Sequence[str]) -> dict[str, Verdict]:
    """Verdicts that take no embedding model, and so are safe under a lock."""
    by_words = clause_classifier().by_words
    return {text: Verdict(text, by_words(text)) for text in dict.fromkeys(texts)}


def clause_classifier() -> Classifier:
    examples = current_language().facts.examples
    assert examples is not None
    return classifier_for(examples)


def _worth_embedding(verdicts: Sequence[Verdict]) -> list[str]:
    """The texts that their words leave open, the most doubtful first."""
    reads_foreign = clause_classifier().reads_other_languages()
    undecided = [
        verdict
        for verdict in verdicts
        if verdict.worth >= HOPELESS
        or (reads_foreign and verdict.chances[FOREIGN] >= HOPELESS)
    ]
    undecided.sort(key=lambda verdict: abs(verdict.worth - SURE))
    return [verdict.text for verdict in undecided[:MOST_EMBEDDED]]


def judge(texts: Sequence[str]) -> dict[str, Verdict]:
    """Verdicts by words and meaning, or by words while the model gives no vectors."""
    classifier = clause_classifier()
    verdicts = judge_by_words(texts)
    # A transaction holds locks, and must not wait for a model.
    if not texts or connection.in_atomic_block or not classifier.takes_vectors():
        return verdicts
    undecided = _worth_embedding(list(verdicts.values()))
    vectors = embedder().embed_promptly(undecided) if undecided else None
    for text, vector in zip(undecided, vectors or [], strict=False):
        chances = classifier.chances(text, vector)
        verdicts[text] = Verdict(text, _blended(chances, verdicts[text]), vector)
    return verdicts


def _blended(chances: dict[str, float], by_words: Verdict) -> dict[str, float]:
    is_long = len(by_words.text.rpartition("? ")[2].split()) >= LEAST_WORDS_TO_BLEND
    if not is_long or by_words.chances[FOREIGN] >= HOPELESS:
        return chances
    return {
        label: (1 - SHARE_OF_WORDS) * chance + SHARE_OF_WORDS * by_words.chances[label]
        for label, chance in chances.items()
    }


def probabilities(
    texts: Sequence[str], vectors: Sequence[Vector | None]
) -> list[dict[str, float]]:
    """The probability of each label for each text, without embedding anything.

    The labels are those of `language/verdicts.py`. A vector is the one stored for the
    text under the embedder's present label, or None to judge it by its words.
    """
    chances = clause_classifier().chances
    return [chances(text, vector) for text, vector in zip(texts, vectors, strict=True)]
