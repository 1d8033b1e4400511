"""The first step of a turn: checks what was said, and stores what is new in it."""

from dataclasses import dataclass

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.models import AgentVersion
from memoryhub.chat import resend
from memoryhub.chat.drop_in import Sent
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import history, sessions, transcript
from memoryhub.conversations.model_choice import choice_of
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.conversations.window import Turn
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.core.ids import new_id
from memoryhub.providers.chat.model import ChatModel
from memoryhub.stores.backends import check_backend_name

NO_QUESTION = "There is no user's message to answer: it may have been deleted."


@dataclass(frozen=True)
class Taken:
    """What a turn has in hand once its messages are stored."""

    session: Session
    # The user's messages that the turn answers.
    asked: list[Message]
    # The window as it was stored, if the history backend has taken it already.
    window: list[Turn] | None
    # The user's at that moment. It changes when a message is changed or removed.
    index_epoch: int | None
    sent: Sent

    def window_if_current(self) -> list[Turn]:
        """The stored window, or nothing if the history has to be read again."""
        user = self.session.user
        if self.window and user and user.index_epoch == self.index_epoch:
            return self.window
        return []


def check(actor: Actor, request: ChatRequest) -> None:
    """Refuses a caller who may not write, and a request that has nothing to answer."""
    if not actor.may_for_someone(Permission.WRITE):
        raise actor.refusal(Permission.WRITE)
    if request.is_retry:
        return
    spoken = [draft for draft in request.drafts if draft.role not in INSTRUCTION_ROLES]
    if not spoken or spoken[-1].role == "assistant":
        if not request.needs_question:
            return
        raise Invalid(
            "The last message must be the user's, or a tool's result.", field="messages"
        )
    content = spoken[-1].body.get("content") or ""
    if spoken[-1].role == "user" and not str(content).strip():
        raise Invalid("The message is empty.", field="message")


def awaits_reply(session: Session) -> bool:
    """Says whether the session ends with a question, or with a tool's result."""
    last = session.messages.filter(replaced=False).order_by("-seq").first()
    return last is not None and last.role in ("user", "tool")


@transaction.atomic
def store(
    actor: Actor,
    request: ChatRequest,
    session_id: str,
    known: Session | None,
    version: AgentVersion,
    model: ChatModel | None,
) -> Taken:
    """Stores the request's new messages. `known` is what `sessions.look_up` gave."""
    session = sessions.open_session(
        actor, session_id, known=known, user_id=request.user_id, agent=version.agent
    )
    if request.continues_at not in (None, session.last_seq):
        session = sessions.open_session(
            actor, new_id("ses"), known=None, user_id=None, agent=version.agent
        )
    request.checkpoint(session, None)
    if request.is_retry and not awaits_reply(session):
        raise Conflict("That message has been answered or deleted in the meantime.")
    if request.backend is not None:
        session.chosen_backend = check_backend_name(request.backend)
    sessions.set_metadata(session, request.metadata)
    history.settle(session, version)

    choice = _model_choice(request, version, model)
    sent = resend.reconcile(session, request)
    asked = [message for message in sent.new if message.role == "user"]
    for message in asked:
        message.chosen_model = choice
    if not asked:
        asked = [_take_up_again(session, sent.last_resent, choice)]
    places = Sent.of(request.drafts, sent.resent, first_new=session.last_seq + 1)
    window = transcript.add_messages(session, version, sent.new)
    index_epoch = session.user.index_epoch if session.user else None
    return Taken(session, asked, window, index_epoch, places)


def _model_choice(
    request: ChatRequest, version: AgentVersion, model: ChatModel | None
) -> dict[str, str]:
    """What to record as the turn's model. Nothing, if it is the agent's usual one."""
    is_published = version.pk == version.agent.published_id
    if request.names_a_model or not is_published:
        return choice_of(model)
    return {}


def _take_up_again(
    session: LockedSession, last_resent: int | None, choice: dict[str, str]
) -> Message:
    """Finds the stored question that a retry, or a tool's result, goes on with."""
    questions = session.messages.filter(role="user", replaced=False)
    question = questions.order_by("-seq").first()
    if question is None:
        raise Conflict(NO_QUESTION, field="messages")
    if last_resent and not session.messages.filter(seq=last_resent).exists():
        raise Conflict(NO_QUESTION, field="messages")
    # A retry may come after the history was cleared, or lost with its process.
    session.history_start = min(session.history_start, question.seq)
    if question.chosen_model != choice:
        question.chosen_model = choice
        question.save(update_fields=["chosen_model"])
    return question
