"""An export by its format's name."""

from collections.abc import Iterator

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.users import find_user
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core.errors import Invalid, NotFound
from memoryhub.ownership.declaration import Audience
from memoryhub.transfer.archive.writing import export_archive
from memoryhub.transfer.exports.readable import export_page
from memoryhub.transfer.exports.tables import export_conversations


def export(
    actor: Actor,
    kind: str,
    user_id: str | None = None,
    *,
    notes: bool | None = None,
    prompts: bool | None = None,
) -> Iterator[str]:
    """The file in pieces. Unless told, only the page leaves out notes and prompts."""
    user = None if user_id is None else find_user(actor, user_id)
    if user_id is not None and user is None:
        raise NotFound("There is no such user in this project.", field="user_id")
    is_for_the_user = kind == "html"
    left_out = [
        audience
        for audience, wanted in ((Audience.NOTES, notes), (Audience.PROMPTS, prompts))
        if wanted is False or (wanted is None and is_for_the_user)
    ]
    if kind == "json":
        return export_archive(actor, user, left_out)
    if kind != "html":
        return export_conversations(
            actor,
            sessions_for(actor, user_id),
            kind,
            with_prompts=Audience.PROMPTS not in left_out,
            with_grades=Audience.NOTES not in left_out,
        )
    if user is None:
        raise Invalid(
            "The readable page is for one user. Give their id.", field="user_id"
        )
    return export_page(actor, user, left_out)
