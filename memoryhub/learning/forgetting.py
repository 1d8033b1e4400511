"""Finds the memories that a user's "forget …" means, and removes them."""

import re

from django.db.models import QuerySet

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.locks import LockedUser
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Message
from memoryhub.learning.candidates import Candidate, Reason
from memoryhub.learning.merging import Lesson, passed
from memoryhub.memories import records
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.text.terms import content_terms, index_terms, stem

EVERYTHING = re.compile(
    r"(?:everything|all|it all)(?: (?:that )?(?:about me|i(?:'ve| have)? (?:told you|said)|you know"
    r"|you remember))+$"
    r"|everything$",
    re.IGNORECASE,
)
THE_LAST_THING = re.compile(
    r"(?:that|this|what i just (?:said|told you)|i (?:just )?said that)$", re.IGNORECASE
)
FRAMING = frozenset(
    content_terms(
        "everything anything all fact said told know remember ever thing memory information"
    )
)
# What people call a kind of fact: its slot, or failing that its tag.
SLOTS = {
    "address": "home",
    "job": "employer",
    "employ": "employer",
    "locat": "home",
    "citi": "home",
    "name": "name",
    "age": "age",
}
TAGS = {"diet": "food", "dietari": "food", "job": "work"}
# Past this, one entry in the audit log gives their number.
MOST_AUDITED_SINGLY = 50


def matching(memories: list[Memory], target: str) -> list[Memory]:
    wanted = set(content_terms(target)) - FRAMING
    if not wanted:
        return []
    slot = "home" if wanted == {"live"} else "employer" if wanted == {"work"} else ""
    if len(wanted) == 1:
        slot = slot or SLOTS.get(next(iter(wanted)), "")
    # "My name" is not "my dog's name", although both hold the word.
    if in_slot := [
        memory for memory in memories if slot and memory.slot in (slot, *wanted)
    ]:
        return in_slot
    held = {memory: set(index_terms(memory.statement)) for memory in memories}
    if exact := [memory for memory in memories if wanted <= held[memory]]:
        return exact
    named = set(stem(TAGS.get(term, term) for term in wanted))
    if tagged := [
        memory for memory in memories if named <= held[memory] | set(stem(memory.tags))
    ]:
        return tagged
    closest = max(memories, key=lambda memory: len(wanted & held[memory]), default=None)
    return (
        [closest] if closest and len(wanted & held[closest]) > len(wanted) * 0.6 else []
    )


def _meant(own: QuerySet[Memory], message: Message, target: str) -> list[Memory]:
    if EVERYTHING.match(target):
        return list(own)
    if THE_LAST_THING.match(target):
        earlier = Message.objects.filter(
            session=message.session_id, role="user", seq__lt=message.seq
        )
        previous = earlier.order_by("-seq").first()
        return list(own.filter(sources__message=previous)) if previous else []
    return list(own.filter(public_id=target)) or matching(list(own), target)


def _record(scope: Scope, removed: list[Memory]) -> None:
    actor = system_actor(scope.project, "the user's request")
    if len(removed) > MOST_AUDITED_SINGLY:
        audit.record(actor, "memory.delete", user=scope.user, memories=len(removed))
        return
    for memory in removed:
        audit.record(actor, "memory.delete", memory.public_id, user=scope.user)


def forget(
    user: LockedUser,
    scope: Scope,
    message: Message,
    candidate: Candidate,
    *,
    spare_own: bool = False,
) -> Lesson:
    """Removes those of the user's own memories that were stated before this message.

    `spare_own` leaves the ones that the message itself gave, as in "Forget my home.
    Remember I live in Rome."
    """
    own = scope.within_reach().filter(user=user, stated_at__lte=message.created_at)
    own = own.exclude(origin=Memory.Origin.DEFAULT)
    if spare_own:
        own = own.exclude(sources__message=message)
    # One that agents may not read isn't even matched: an answer would show it is there.
    meant = _meant(own.exclude(access=Memory.Access.WRITE), message, candidate.text)
    removable = [m for m in meant if m.access == Memory.Access.READ_WRITE]
    if not removable:
        return passed(candidate, Reason.READ_ONLY if meant else Reason.NO_MATCH)
    records.remove(user, removable, also=[message])
    _record(scope, removable)
    return Lesson("forgot", replaces=[memory.public_id for memory in removable])
