"""The second step of a search, through the names in its first results.

"Ring my landlord" finds "My landlord is Tom", and by that name "Tom's number is…".
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from memoryhub.language.registry import current_language
from memoryhub.recall.bm25 import Mask, Scores
from memoryhub.recall.hits import Hit
from memoryhub.recall.queries.query import Lead, Query
from memoryhub.text.masking import excerpt_without_secrets
from memoryhub.text.sentences import sentences
from memoryhub.text.terms import content_terms

# How many of the best facts, and of the best messages, are read for names.
SOURCES = 3
LONGEST_READ = 700
MOST_LEADS = 3
# How many facts, and how many messages, a name can make relevant.
MOST_FOLLOWED = 5
# For a name that the best fact only mentions: "I work at Initech".
ONLY_MENTIONED = 0.5


def _leads_in(hit: Hit, query: Query, is_best_fact: bool) -> list[Lead]:
    wanted = set(query.telling_terms)
    wanted.update(term for turn in query.earlier if turn.decides for term in turn.terms)
    text = hit.excerpt[:LONGEST_READ]
    if not is_best_fact:
        # Only a name with its role counts here, and reading for names is slow.
        parts = sentences(text)
        text = " ".join(part for part in parts if wanted & set(content_terms(part)))
    leads = []
    for name in current_language().search.names_in(text):
        terms = content_terms(name.words)
        stands_for = name.role & wanted
        if not terms or set(terms) <= set(query.terms):
            continue
        if not stands_for and not is_best_fact:
            continue
        if name.words in excerpt_without_secrets(hit.excerpt, 0, LONGEST_READ):
            # The best fact may have another word for the role: "my GP" for "my doctor".
            role = stands_for or name.role
            leads.append(Lead(name.words, tuple(terms), role, hit.record))
    return leads


def leads_from(query: Query, facts: list[Hit], messages: list[Hit]) -> list[Lead]:
    """The names to follow, given the best facts and messages."""
    if query.asks_for_everything or query.asks_only_for_days:
        return []
    found = []
    for hit in [*facts, *messages]:
        if hit.relevant:
            found += _leads_in(hit, query, is_best_fact=hit in facts[:1])
    leads: list[Lead] = []
    for lead in sorted(found, key=lambda lead: not lead.role):
        if not any(set(lead.terms) <= set(known.terms) for known in leads):
            leads.append(lead)
    return leads[:MOST_LEADS]


@dataclass
class Followed:
    """For each text, how much of a name it holds, and whether that name has a role."""

    scores: Scores
    has_role: Mask

    def relevant(self, totals: Scores, is_near: Mask) -> Mask:
        """The best few. A name without a role counts only in a text that `is_near`."""
        places = np.flatnonzero((self.scores > 0) & (self.has_role | is_near))
        best = places[np.argsort(-totals[places], kind="stable")[:MOST_FOLLOWED]]
        relevant = np.zeros(len(totals), dtype=bool)
        relevant[best] = True
        return relevant


def follow(
    leads: Sequence[Lead],
    allowed: Mask,
    counts: Callable[[Sequence[str]], Scores],
    is_source: Callable[[Lead], Mask],
) -> Followed:
    """Finds the texts that hold a name. `counts` is as `Corpus.counts`."""
    followed = Followed(np.zeros(len(allowed)), np.zeros(len(allowed), dtype=bool))
    for lead in leads:
        share = (counts(lead.terms) > 0).mean(axis=0)
        # Those that give the name its role were found without it.
        share *= allowed & ~is_source(lead) & ~counts(list(lead.role)).any(axis=0)
        if lead.role:
            followed.has_role |= share > 0
        else:
            share *= ONLY_MENTIONED
        followed.scores = np.maximum(followed.scores, share)
    return followed
