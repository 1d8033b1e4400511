"""Finds the memories that a user's "forget …" means, and removes them."""

from django.db.models import QuerySet

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.locks import LockedUser
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Message
from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.meanings import Target
from memoryhub.language.registry import current_language
from memoryhub.learning.builtin import MOST_SENTENCES
from memoryhub.learning.merging import Lesson, passed
from memoryhub.memories import records
from memoryhub.memories.comparing import repeats
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.text.sentences import sentences
from memoryhub.text.terms import index_terms, stem

# Past this, one entry in the audit log gives their number.
MOST_AUDITED_SINGLY = 50


def permits_forgetting(message_text: str) -> bool:
    """Whether a model may call the forget tool in answer to this message."""
    said = sentences(message_text)[:MOST_SENTENCES]
    return current_language().facts.permits_forgetting(said)


def _in_slots(held: dict[Memory, set[str]], target: Target) -> list[Memory]:
    read = current_language().facts.read
    found = []
    for memory, terms in held.items():
        if memory.slot in target.slots or terms & target.cues:
            own = [claim for claim in read(memory.content).claims if not claim.owner]
            if any(claim.slot in target.slots and claim.is_clear for claim in own):
                found.append(memory)
    return found


def _stating(held: dict[Memory, set[str]], target: Target) -> list[Memory]:
    """The memories that say what the order does, in any words."""
    read = current_language().facts.read
    stated = read(target.statement)
    return [
        memory
        for memory, terms in held.items()
        if terms & target.terms and repeats(stated, read(memory.content))
    ]


def matching(memories: list[Memory], order: str) -> list[Memory]:
    """The memories that words such as "my address" name. A near miss is no match."""
    facts = current_language().facts
    target = facts.target_of(order)
    if not target.terms or not memories:
        return []
    if target.parts:
        named = [memory for part in target.parts for memory in matching(memories, part)]
        return list(dict.fromkeys(named))

    held = {memory: set(index_terms(memory.statement)) for memory in memories}
    surest = _in_slots(held, target)
    if target.statement:
        surest += _stating(held, target)
    if surest and not target.terms_as_tags:
        return list(dict.fromkeys(surest))

    found = [
        memory
        for memory, terms in held.items()
        if target.terms <= terms
        or (
            target.terms_as_tags
            and target.terms_as_tags <= terms | {*stem(memory.tags)}
        )
    ]
    # "My name" is not "my dog's name", although both hold the word.
    own = [one for one in found if not facts.is_about_another(order, one.content)]
    return list(dict.fromkeys(surest + own))


def _from_previous_message(own: QuerySet[Memory], message: Message) -> list[Memory]:
    earlier = Message.objects.filter(
        session=message.session_id, role="user", seq__lt=message.seq
    )
    previous = earlier.order_by("-seq").first()
    if previous is None:
        return []
    return list(own.filter(sources__message=previous))


def _meant(own: QuerySet[Memory], message: Message, order: str) -> list[Memory]:
    """The memories that the order names. A model may name one by its id."""
    target = current_language().facts.target_of(order)
    if target.is_everything:
        return list(own)
    if target.is_last_said:
        return _from_previous_message(own, message)
    return list(own.filter(public_id=order)) or matching(list(own), order)


def _overreaches(message: Message, order: str) -> bool:
    """Whether a model's tool call asks for more than "everything except …" allows."""
    facts = current_language().facts
    if not facts.makes_exception(sentences(message.text)[:MOST_SENTENCES]):
        return False
    target = facts.target_of(order)
    return target.is_everything or bool(target.terms_as_tags)


def _audit(scope: Scope, removed: list[Memory]) -> None:
    if scope.user and scope.user.is_stand_in:
        return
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
    # One that agents may not read isn't matched: an answer would show that it exists.
    readable = own.exclude(access=Memory.Access.WRITE)
    if candidate.decided:
        meant = list(readable.filter(public_id__in=candidate.replaces))
    elif _overreaches(message, candidate.text):
        return passed(candidate, Reason.EXCEPTION)
    else:
        meant = _meant(readable, message, candidate.text)
    removable = [
        memory for memory in meant if memory.access == Memory.Access.READ_WRITE
    ]
    if not meant:
        return passed(candidate, Reason.NO_MATCH)
    if not removable:
        return passed(candidate, Reason.READ_ONLY)
    records.remove(user, removable, also=[message])
    _audit(scope, removable)
    return Lesson("forgot", replaces=[memory.public_id for memory in removable])
