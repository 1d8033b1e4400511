"""Loads the sample story through the same functions that clients use."""

import json
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission, system_actor
from memoryhub.accounts.models import Membership, Project, Role
from memoryhub.accounts.users import save_user
from memoryhub.agents.versions import create_agent
from memoryhub.chat.own_model import context_for
from memoryhub.conversations import review, transcript
from memoryhub.conversations.incoming import parse_messages
from memoryhub.conversations.models import Message
from memoryhub.memories.editing import add_memory
from memoryhub.pipeline.digest import digest
from memoryhub.samples import story


def _append(
    actor: Actor, session_id: str, user_id: str, at: datetime, *messages: dict[str, Any]
) -> Message:
    drafts = parse_messages(
        actor.project,
        [{**message, "created_at": at.isoformat()} for message in messages],
    )
    digest(
        transcript.append(
            actor, session_id, drafts, user_id=user_id, agent_name=story.AGENT
        )
    )
    return drafts[-1]


def _play(
    actor: Actor, session_id: str, user_id: str, at: datetime, turn: story.Turn
) -> None:
    said, *tool, answer = turn
    _append(actor, session_id, user_id, at, {"role": "user", "content": said})
    if tool:
        call = {
            "id": "call_1",
            "type": "function",
            "function": {"name": tool[0], "arguments": json.dumps(tool[1])},
        }
        result = {
            "role": "tool",
            "tool_call_id": "call_1",
            "content": json.dumps(tool[2]),
        }
        _append(
            actor,
            session_id,
            user_id,
            at,
            {"role": "assistant", "content": None, "tool_calls": [call]},
            result,
        )
    context = context_for(actor, session_id=session_id).context
    reply = _append(
        actor,
        session_id,
        user_id,
        at,
        {"role": "assistant", "content": answer, "context_id": context.public_id},
    )
    if answer.startswith(story.FLAGGED[0]):
        review.raise_flag(actor, reply.session, message=reply, reason=story.FLAGGED[1])


def load_samples(admin: Actor) -> Project:
    """Into a new project, which this admin joins. Pressing the button again leads to the same one."""
    admin.require(Permission.ADMINISTER)
    assert admin.pk is not None
    loaded = Project.objects.filter(
        name__startswith="sample", agents__name=story.AGENT, memberships__staff=admin.pk
    )
    if project := loaded.first():
        return project
    names = ("sample" if number == 1 else f"sample-{number}" for number in count(1))
    project = Project.objects.create(
        name=next(
            name
            for name in names
            if not Project.objects.filter(name__iexact=name).exists()
        )
    )
    Membership.objects.create(
        project=project, staff_id=admin.pk, roles=[Role.ADMIN.value]
    )
    actor = system_actor(project, "sample data")
    # The built-in extractor, so that loading samples sends nothing to a model provider.
    create_agent(
        actor,
        name=story.AGENT,
        instructions=story.INSTRUCTIONS,
        variables=story.VARIABLES,
        extractor="builtin",
    )
    for name, value in story.SHARED.items():
        add_memory(actor, name=name, content=value, access="read")
    for policy in story.POLICIES:
        add_memory(actor, content=policy, tags=["policy"], access="read")
    for user_id, (name, email) in story.USERS.items():
        save_user(actor, user_id, name=name, email=email)
    for number, (user_id, days_ago, turns) in enumerate(story.SESSIONS, 4801):
        for minute, turn in enumerate(turns):
            _play(
                actor,
                f"ticket-{number}",
                user_id,
                timezone.now() - timedelta(days_ago, minutes=-2 * minute),
                turn,
            )
    return project
