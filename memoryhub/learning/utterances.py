"""Reads a stored message with its setting: the turns before it, and who is speaking."""

from django.db.models import QuerySet

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message
from memoryhub.language.utterance import EarlierTurn, Utterance
from memoryhub.language.words import words

TURNS_BEFORE = 4
# Further rows are read, since those that only call tools hold no text.
ROWS_BEFORE = 10


def _transcript(message: Message) -> QuerySet[Message]:
    return Message.objects.filter(session=message.session_id, replaced=False)


def _turns_before(message: Message) -> tuple[EarlierTurn, ...]:
    if message.seq <= 1:
        return ()
    earlier = _transcript(message).filter(
        seq__lt=message.seq, role__in=("user", "assistant")
    )
    nearest = earlier.only("role", "body").order_by("-seq")[:ROWS_BEFORE]
    turns = [EarlierTurn(row.role, row.spoken, row.speaker) for row in nearest]
    with_text = [turn for turn in turns if turn.text.strip()]
    return tuple(reversed(with_text[:TURNS_BEFORE]))


def _names_user(speaker: str, user: EndUser) -> bool:
    """Whether it is the user's id or name, or a longer or shorter form of one."""
    given = set(words(speaker))
    for known in (user.external_id, user.name):
        theirs = set(words(known))
        if given and theirs and (given <= theirs or theirs <= given):
            return True
    return False


def is_users_own(message: Message) -> bool:
    """False if a second person wrote the message, in the user's role.

    The user is whoever goes by their id or name, or else whoever spoke first.
    """
    if not message.speaker:
        return True
    user = message.session.user
    if user and user.copy_of:
        # A copy goes by a name of its own, which the messages don't use.
        user = user.copy_of
    if user is None or _names_user(message.speaker, user):
        return True
    said = _transcript(message).filter(role="user")
    opening = said.only("role", "body").order_by("seq").first()
    if opening and words(opening.speaker) != words(message.speaker):
        return False
    names = said.order_by().values_list("body__name", flat=True).distinct()
    return not any(_names_user(str(name), user) for name in names if name)


def utterance_of(message: Message) -> Utterance:
    return Utterance(
        message.text,
        before=_turns_before(message),
        day=message.said_on,
        speaker=message.speaker,
        is_users_own=is_users_own(message),
    )
