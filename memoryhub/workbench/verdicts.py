"""What the recall tester can say about a fact."""

from typing import NamedTuple

from memoryhub.memories.models import Memory


class Verdict(NamedTuple):
    label: str
    explanation: str


USED = Verdict("Used", "It is in the prompt.")
IN_PROFILE = Verdict(
    "Used",
    "It is in the prompt as part of the profile. The search didn't choose it, so it "
    "doesn't count as recalled.",
)
AS_FILLING = Verdict(
    "Used",
    "It is in the prompt because there was room. It didn't pass the relevance cut, so "
    "it doesn't count as recalled.",
)
DEFAULT_IN_USE = Verdict(
    "Used", "Nobody has set this variable, so the agent's default fills the prompt."
)
ONLY_A_DEFAULT = Verdict(
    "Only a default",
    "Nobody has set this variable, and an agent's default is never recalled as a fact.",
)
EXPIRED = Verdict("Expired", "Its expiry date has passed.")
MEMORY_OFF = Verdict(
    "Memory is off", "This version has memory off, so it stores and recalls nothing."
)
ANOTHER_AGENTS = Verdict("Another agent's", "It is private to another agent.")
NOT_READABLE = Verdict("Not readable", "Agents may only write this memory.")
SHADOWED = Verdict(
    "Overridden",
    "Another variable of the same name takes precedence for this user and agent.",
)
EMPTY = Verdict("Empty", "This variable has no value.")
OVER_BUDGET = Verdict(
    "Cut by the budget", "The prompt had no room for it. Raise the token budget."
)
OVER_MEMORY_BUDGET = Verdict(
    "Cut by the budget",
    "The agent's memory budget had no room left for it. Raise that budget, or pin it.",
)
KEPT_OUT = Verdict(
    "Kept out",
    "It is kept out of the profile, and shares too little with the query to pass the "
    "relevance cut.",
)
SMALL_TALK = Verdict(
    "Small talk", "Greetings and thanks get only the profile, and it isn't in that."
)
RECALL_OFF = Verdict(
    "Recall is off", "This version's recall limit is 0, so nothing is searched for."
)
OVER_LIMIT = Verdict(
    "Ranked low",
    "It was relevant, but others ranked higher. Raise the agent's recall limit.",
)
IRRELEVANT = Verdict(
    "Ranked low", "It shares too little with the query to pass the relevance cut."
)
SEARCH_FAILED = Verdict("Search failed", "Search is failing, so nothing was recalled.")
NEVER_SAID = Verdict(
    "Never said", "No memory or message of this user holds these words."
)
NO_WORDS = Verdict("No words", "Give a word or a number from the fact.")
WITHDRAWN = Verdict(
    "Superseded", "It was marked as no longer true, and only active facts are recalled."
)
REPEAT = "These words repeated a fact that was known."
BY_STATUS: dict[str, Verdict] = {
    Memory.Status.SUPERSEDED: Verdict(
        "Superseded",
        "A newer statement replaced it, and only active facts are recalled.",
    ),
    Memory.Status.PENDING: Verdict(
        "Awaiting review", "It was doubtful, so it is held until someone accepts it."
    ),
    Memory.Status.MUTED: Verdict("Muted", "Staff have muted it."),
}
BY_WITHHOLDING = {
    "deleted": Verdict(
        "Deleted", "It was learned from this message, and then deleted or it expired."
    ),
    "corrected": Verdict(
        "Corrected", "It was learned from this message, and then corrected."
    ),
}
