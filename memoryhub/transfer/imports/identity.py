"""Whose a record is, and whether that person was erased."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.users import find_user
from memoryhub.audit.log import subject_digest
from memoryhub.conversations.sessions import was_erased
from memoryhub.core import limits
from memoryhub.core.errors import Gone
from memoryhub.transfer.formats.fields import trimmed_id
from memoryhub.transfer.records import ERASED, Options, Undecided

SEVERAL = "It names several users, and doesn't say whose it is."


@dataclass(frozen=True)
class Owner:
    # Whom it is stored for; None for nobody.
    user_id: str | None
    # The ids under which it may be stored already. Earlier releases didn't trim them.
    spellings: list[str]
    # Every id that the file or the options give for it.
    named: list[str]
    # The file itself names this user, whatever the options say.
    is_from_file: bool


def _spellings(user_ids: list[Any]) -> list[str]:
    both = [form for user in user_ids for form in (trimmed_id(user), str(user))]
    return list(dict.fromkeys(both))


def owner_of(user_ids: list[Any], options: Options) -> Owner:
    in_file = _spellings(user_ids)
    if options.user_id is not None:
        given = _spellings([options.user_id])
        return Owner(given[0], given, given + in_file, is_from_file=False)
    if not user_ids:
        return Owner(None, [], [], is_from_file=False)
    if len(set(map(trimmed_id, user_ids))) > 1:
        raise Undecided(SEVERAL, "user_id")
    user_id = limits.check_id(in_file[0], field="The user id")
    return Owner(user_id, in_file, in_file, is_from_file=True)


def refuse_if_erased(actor: Actor, owner: Owner, said_at: datetime | None) -> None:
    """Raises `Gone`, unless the erased user has come back and said this since."""
    for user_id in owner.named:
        user = find_user(actor, user_id)
        if user and user.erasing:
            raise Gone(ERASED)
        if not was_erased(actor.project.pk, user_id):
            continue
        if user is None or said_at is None:
            raise Gone(ERASED)
        erasures = actor.project.erasures.filter(
            subject=subject_digest(actor.project.pk, user_id)
        )
        if erasures.filter(completed_at__gte=said_at).exists():
            raise Gone(ERASED)
