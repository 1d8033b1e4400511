"""Stores the tokens that a call to a model used."""

from contextlib import suppress

from django.db import transaction

from memoryhub.accounts.locks import lock_user
from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models import ModelUsage, Session
from memoryhub.core.database import locked_row
from memoryhub.core.errors import Gone
from memoryhub.providers.chat.model import ChatModel
from memoryhub.providers.chat.usage import Usage

Purpose = ModelUsage.Purpose


def record_usage(
    purpose: Purpose,
    model: ChatModel,
    usage: Usage | None,
    *,
    version: AgentVersion,
    session: Session | None,
) -> None:
    """Does nothing if the provider counted nothing, or the session has gone."""
    if usage is None:
        return
    with suppress(Gone), transaction.atomic():
        # Not `sessions.lock`, which would refresh the session under the caller.
        if session is not None and session.user_id:
            lock_user(session.user_id)
        if session is not None and locked_row(Session, session.pk) is None:
            return
        ModelUsage.objects.create(
            project_id=version.agent.project_id,
            session=session,
            agent_version=version,
            purpose=purpose,
            connection=model.connection,
            model=model.name,
            prompt_tokens=usage["prompt_tokens"],
            completion_tokens=usage["completion_tokens"],
            details=usage,
        )
