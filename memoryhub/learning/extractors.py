"""Says which extractor may read a message, and reads it where no model does."""

from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.model_choice import background_model
from memoryhub.conversations.models import Message
from memoryhub.language.candidates import Candidate, Reason
from memoryhub.learning import builtin
from memoryhub.learning.utterances import is_users_own, utterance_of
from memoryhub.providers.chat.model import ChatModel


def extraction_model(message: Message) -> ChatModel | None:
    version = message.agent_version
    if version.extractor != AgentVersion.Extractor.AUTO:
        return None
    return background_model(message, version)


def needs_model(message: Message) -> bool:
    """Whether the agent says what to remember, which only a model can obey."""
    return bool(message.agent_version.remember.strip())


def commands_in(message: Message) -> list[Candidate]:
    """The orders to forget, and the requests to remember that need no model."""
    if not is_users_own(message):
        return []
    found = builtin.extract(message.text, by_words=True)
    commands = [candidate for candidate in found if candidate.explicit]
    if needs_model(message):
        return [command for command in commands if command.forget]
    return commands


def without_model(message: Message) -> list[Candidate]:
    """All that may be made of the message if no model reads it."""
    utterance = utterance_of(message)
    text = utterance.text
    if not utterance.is_users_own:
        return [Candidate(text, text, Reason.OTHER_SPEAKER)]
    if needs_model(message):
        return [*commands_in(message), Candidate(text, text, Reason.NEEDS_MODEL)]
    return builtin.extract(utterance)
