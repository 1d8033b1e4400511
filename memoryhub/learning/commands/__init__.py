"""Recognises "remember …" and "forget …"."""

from memoryhub.learning.commands.forget import orders_to_forget
from memoryhub.learning.commands.permission import permits_forgetting
from memoryhub.learning.commands.remember import REMEMBER, to_remember

__all__ = ["REMEMBER", "orders_to_forget", "permits_forgetting", "to_remember"]
