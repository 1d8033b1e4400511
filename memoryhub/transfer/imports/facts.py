"""Stores a file's memories, leaving out those that are or were here."""

import re
from dataclasses import dataclass

from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.locks import lock_user
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import find_user
from memoryhub.core import pacing
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.memories.checks import checked_fields
from memoryhub.memories.editing import add_memory
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.retractions import FOR_GOOD, statement_digest
from memoryhub.memories.scopes import Scope, unexpired
from memoryhub.transfer.imports.identity import Owner, refuse_if_erased
from memoryhub.transfer.imports.ledger import Ledger
from memoryhub.transfer.records import Fact, Json, Options, Undecided
from memoryhub.transfer.sources.times import Timing

NO_USER = "The memory names no user. Give it one, or share it with every user."
NAME_TAKEN = "A memory of that name is here already, with other text. It stays."
# What each mask may stand for. Earlier releases also took plain words for a secret.
MASKS = {
    "[card number]": r"\d[\d\s.-]{11,40}",
    "[phone number]": r"[\d\s().+-]{7,40}",
    "[e-mail address]": r"[^\s@]{1,64}@\S{1,255}",
    "[secret]": r"\S{1,300}(?: \S{1,40}){0,5}",
}
MASK = re.compile(f"({'|'.join(map(re.escape, MASKS))})")
MOST_MASKS = 4


def _is_masked_form(stored: str, text: str) -> bool:
    """True if the stored text is this one, under masking rules of whatever kind."""
    has_words = bool(MASK.sub("", stored).strip())
    if not has_words or not 0 < len(MASK.findall(stored)) <= MOST_MASKS:
        return False
    pieces = [MASKS.get(piece) or re.escape(piece) for piece in MASK.split(stored)]
    return bool(re.fullmatch("".join(pieces), text))


@dataclass
class FactStorer:
    actor: Actor
    options: Options
    ledger: Ledger
    dry_run: bool

    @pacing.step()
    def store(self, fact: Fact, owner: Owner, timing: Timing) -> bool:
        """Returns False if it is here already."""
        if owner.user_id is None and not self.options.shared:
            raise Undecided(NO_USER, "user_id", "shared")
        given = self._fields(fact)
        masked = checked_fields(self.actor.project, given)["content"]
        refuse_if_erased(self.actor, owner, timing.first)
        texts = [masked, given["content"], fact.former_content or masked]
        digests = [statement_digest(text) for text in texts]
        for user in self._users(owner):
            if self._is_known(fact, user, digests):
                return False
        if timing.question:
            raise timing.question
        if self.ledger.count(f"memory {owner.user_id!r} {fact.name} {digests[0]}") > 1:
            return False
        if fact.name and self.ledger.count(f"name {owner.user_id!r} {fact.name}") > 1:
            raise Conflict(NAME_TAKEN)
        if not self.dry_run:
            memory, _ = add_memory(self.actor, user_id=owner.user_id, **given)
            if timing.first:
                stored = Memory.objects.filter(pk=memory.pk)
                stored.update(created_at=timing.first, stated_at=timing.first)
        return True

    def _fields(self, fact: Fact) -> Json:
        if not fact.content.strip():
            raise Invalid("The memory is empty.")
        tags = fact.tags or []
        if not isinstance(tags, list):
            tags = [tags]
        return {
            "content": fact.content.strip(),
            "name": fact.name,
            "description": str(fact.description),
            "tags": [str(tag) for tag in tags],
            "metadata": fact.metadata or {},
        }

    def _users(self, owner: Owner) -> list[EndUser | None]:
        """The locked users who may have it; None stands for everyone."""
        if owner.user_id is None:
            return [None]
        found = [find_user(self.actor, user_id) for user_id in owner.spellings]
        return [lock_user(user.pk) for user in found if user]

    def _is_known(self, fact: Fact, user: EndUser | None, digests: list[str]) -> bool:
        # One that staff have since corrected or deleted must not come back.
        withdrawn = Retraction.objects.filter(
            user=user, claim_digest__in=digests, kind__in=FOR_GOOD
        )
        if withdrawn.exists():
            return True
        scope = Scope(self.actor.project, user)
        same_name = scope.exactly().filter(unexpired(), name=fact.name)
        if same_name.filter(digest__in=digests).exists():
            return True
        if fact.name and same_name.exists():
            raise Conflict(NAME_TAKEN)
        return self._is_known_masked(fact, same_name)

    def _is_known_masked(self, fact: Fact, memories: QuerySet[Memory]) -> bool:
        """Memories keep no fingerprint of their unmasked text, and rules change."""
        if not self.actor.project.masking_rules:
            return False
        masked = memories.filter(origin=Memory.Origin.GIVEN, content__contains="[")
        return any(
            _is_masked_form(stored, fact.content.strip())
            for stored in masked.values_list("content", flat=True)
        )
