"""An export by its format's name."""

from collections.abc import Iterator

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.users import find_user
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core.errors import Invalid, NotFound
from memoryhub.transfer.archive import export_archive
from memoryhub.transfer.readable import export_page
from memoryhub.transfer.tables import export_conversations


def export(actor: Actor, kind: str, user_id: str | None = None) -> Iterator[str]:
    user = None if user_id is None else find_user(actor, user_id)
    if user_id is not None and user is None:
        raise NotFound("There is no such user in this project.", field="user_id")
    if kind == "json":
        return export_archive(actor, user)
    if kind != "html":
        return export_conversations(actor, sessions_for(actor, user_id), kind)
    if user is None:
        raise Invalid(
            "The readable page is for one user. Give their id.", field="user_id"
        )
    return export_page(actor, user)
