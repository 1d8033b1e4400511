"""Messages and facts as an earlier extractor left them."""

from datetime import UTC, datetime

from django.db import transaction

from memoryhub.accounts.locks import lock_user
from memoryhub.conversations.models import Message
from memoryhub.memories import records
from memoryhub.memories.scopes import Scope
from tests.clients import user


class Past:
    def __init__(self, api):
        self.api = api
        self.days = 0

    def said(self, text, session_id="s", user_id="ann", day=None):
        """A message from which nothing was learned. Each comes a day after the last."""
        self.days += 1
        moment = datetime(2024, 1, day or self.days, tzinfo=UTC)
        sent = user(text, created_at=moment.isoformat())
        [row] = self.api.append(session_id, sent, user_id=user_id, learn=False)
        stored = Message.objects.filter(public_id=row["id"])
        stored.update(learning=Message.Learning.DONE)
        return stored.get()

    def learned(self, text, *, worded=None, replacing=None, **where):
        """A message, and the fact that was learned from it."""
        message = self.said(text, **where)
        with transaction.atomic():
            owner = lock_user(message.session.user_id)
            memory = records.create(
                owner,
                Scope(owner.project, owner),
                author="learning",
                content=worded or text,
                origin="learned",
                stated_at=message.created_at,
            )
            records.cite(owner, memory, message, text)
            if replacing:
                records.supersede(
                    owner,
                    replacing,
                    by=memory,
                    at=message.created_at,
                    author="learning",
                )
        return memory
