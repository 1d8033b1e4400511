"""Says why a fact did or didn't reach a prompt."""

from dataclasses import dataclass

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.chat.prompt import Prompt, Situation, build
from memoryhub.conversations.lookup import search_messages
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.core import limits
from memoryhub.learning.candidates import EXPLANATIONS
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.text.terms import encode_terms, index_terms, query_terms

Dropped = ContextItem.Dropped
BY_STATUS = {
    "superseded": (
        "Superseded",
        "A newer statement replaced it, and only active facts are recalled.",
    ),
    "pending": (
        "Awaiting review",
        "It was doubtful, so it is held until someone accepts it.",
    ),
    "muted": ("Muted", "Staff have muted it."),
}
BY_REASON: dict[str, tuple[str, str]] = {
    "": ("Used", "It is in the prompt."),
    Dropped.REPEATED: ("Used", "It is in the prompt already, by another route."),
    Dropped.BUDGET: (
        "Cut by the budget",
        "It was relevant, but didn't fit. Raise the agent's token budget.",
    ),
    Dropped.RANKED_LOW: (
        "Ranked low",
        "It was relevant, but others ranked higher. Raise the agent's recall limit.",
    ),
    Dropped.IRRELEVANT: (
        "Ranked low",
        "It shares too little with the query to pass the relevance cut.",
    ),
    Dropped.NO_ACCESS: ("Not readable", "Agents may only write this memory."),
}
NOT_READ: dict[str, str] = {
    Message.Learning.SKIPPED: "Learning was off for this message",
    Message.Learning.WAITING: "The message is still waiting to be read",
    Message.Learning.WAITING_FOR_MODEL: "The message is still waiting for the model",
}


@dataclass(frozen=True)
class Finding:
    verdict: str
    explanation: str
    text: str = ""
    memory: Memory | None = None


def trial_prompt(
    actor: Actor,
    user: EndUser,
    version: AgentVersion,
    query: str,
    max_tokens: int | None,
) -> Prompt:
    """What a new session would be given. It isn't recorded."""
    actor.require(Permission.PLAY)
    actor.require(Permission.READ, user)
    limits.check_size(query, limits.QUERY_BYTES, field="query")
    return build(
        Situation(
            Scope(actor.project, user, version.agent),
            version,
            query=query,
            max_tokens=max_tokens,
        )
    )


def _about_memory(memory: Memory, prompt: Prompt) -> Finding:
    reasons = {item.dropped for item in prompt.items if item.ref == memory.public_id}
    fallback = (
        Dropped.NO_ACCESS
        if memory.access == Memory.Access.WRITE
        else Dropped.IRRELEVANT
    )
    verdict = BY_STATUS.get(memory.status) or BY_REASON[min(reasons, default=fallback)]
    if memory.agent_id not in (None, prompt.context.agent_version.agent_id):
        verdict = ("Another agent's", "It is private to another agent.")
    return Finding(*verdict, memory.statement, memory)


def _about_message(message: Message, wanted: set[str], prompt: Prompt) -> Finding:
    passed = [lesson for lesson in message.lessons if lesson.get("reason")]
    closest = max(
        passed,
        key=lambda lesson: len(
            wanted.intersection(index_terms(lesson.get("text", "")))
        ),
        default=None,
    )
    if message.role != "user":
        why = "Only the user's own statements are learned"
    elif message.withheld in ("deleted", "corrected"):
        return Finding(
            message.withheld.title(),
            f"It was learned from this message, and then {message.withheld}.",
            message.text,
        )
    else:
        why = (
            EXPLANATIONS[closest["reason"]]
            if closest
            else NOT_READ.get(message.learning, "It wasn't taken for a fact")
        )
    is_recalled = any(
        item.ref == message.public_id and not item.dropped for item in prompt.items
    )
    return Finding(
        "Never learned",
        f"{why}." + " The message itself is in the prompt." * is_recalled,
        message.text,
    )


def diagnose(
    actor: Actor, user: EndUser, prompt: Prompt, expected: str
) -> list[Finding]:
    wanted = query_terms(expected)[:20]
    memories = Memory.objects.filter(
        project=actor.project, user=user
    ) | actor.project.memories.filter(user=None)
    for code in encode_terms(wanted).split():
        memories = memories.filter(terms__contains=code)
    if wanted and (
        found := memories.select_related("superseded_by").order_by("-pk")[:5]
    ):
        return [_about_memory(memory, prompt) for memory in found]
    said = (
        search_messages(actor, expected, as_phrase=False)
        .filter(session__user=user, origin="")
        .order_by("-role", "-pk")
    )
    findings = [_about_message(message, set(wanted), prompt) for message in said[:3]]
    return findings or [
        Finding("Never said", "No memory or message of this user holds these words.")
    ]
