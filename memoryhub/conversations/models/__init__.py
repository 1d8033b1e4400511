"""Sessions and all that hangs on them: messages, prompts, ratings, notes, flags."""

from memoryhub.conversations.models.context import Context
from memoryhub.conversations.models.context_item import ContextItem
from memoryhub.conversations.models.feedback import Feedback
from memoryhub.conversations.models.image import Attachment, Image
from memoryhub.conversations.models.item_list import ItemList
from memoryhub.conversations.models.message import INSTRUCTION_ROLES, Message, Passage
from memoryhub.conversations.models.remarks import Flag, Note
from memoryhub.conversations.models.session import ErasedMark, Session
from memoryhub.conversations.models.usage import ModelUsage

__all__ = [
    "INSTRUCTION_ROLES",
    "Attachment",
    "Context",
    "ContextItem",
    "ErasedMark",
    "Feedback",
    "Flag",
    "Image",
    "ItemList",
    "Message",
    "ModelUsage",
    "Note",
    "Passage",
    "Session",
]
