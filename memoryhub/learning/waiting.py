"""Says why a message hasn't been learned from yet, or never will be."""

from memoryhub.conversations.models import Message, Session
from memoryhub.core.queue import Job
from memoryhub.providers import retries
from memoryhub.providers.models import Retry

Learning = Message.Learning
BY_STATE: dict[str, str] = {
    Learning.SKIPPED: "Learning was off for this message",
    Learning.WAITING: "The message is still waiting to be read",
    Learning.QUEUED: "The message is still waiting to be read",
    Learning.WAITING_FOR_USER: "The conversation has no user to learn about yet",
    Learning.WAITING_FOR_MODEL: "The message is still waiting for the model",
}
RATE_LIMITED = (
    "The model's server has asked for a pause, as for a rate limit. The message will "
    "be read after it"
)
TO_BE_RETRIED = "The model didn't answer, and will be asked again"


def why_unread(message: Message) -> str:
    """Empty once it has been read. Its lessons then say the rest."""
    if message.role != "user":
        return "Only the user's own statements are learned"
    if message.replaced:
        return "The message was replaced by another"
    if message.learning == Learning.SKIPPED and message.redacted:
        return "The message was redacted"
    if message.learning == Learning.WAITING_FOR_MODEL:
        # A message that waits holds back the user's later ones, in any session.
        theirs = Session.objects.filter(user=message.session.user_id).values("pk")
        retry = Retry.objects.filter(job=Job.LEARN, row_pk__in=theirs).first()
        if retry and retries.paused_until(retry.model):
            return RATE_LIMITED
        if retry:
            return TO_BE_RETRIED
    return BY_STATE.get(message.learning, "")
