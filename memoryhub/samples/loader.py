"""Loads the sample story through the same functions that clients use."""

import json
from datetime import datetime, timedelta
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

FIRST_TICKET_NUMBER = 4801
BETWEEN_TURNS = timedelta(minutes=2)


def load_samples(admin: Actor) -> Project:
    """Loads the story into a new project, which this admin joins.

    If they have loaded it before, returns that project instead.
    """
    admin.require(Permission.ADMINISTER)
    assert admin.pk is not None
    loaded_before = Project.objects.filter(
        name__startswith="sample", agents__name=story.AGENT, memberships__staff=admin.pk
    ).first()
    if loaded_before:
        return loaded_before

    project = Project.objects.create(name=_free_project_name())
    Membership.objects.create(
        project=project, staff_id=admin.pk, roles=[Role.ADMIN.value]
    )
    actor = system_actor(project, "sample data")
    _set_up_shop(actor)
    for number, ticket in enumerate(story.TICKETS, FIRST_TICKET_NUMBER):
        at = timezone.now() - timedelta(days=ticket.days_ago)
        for turn in ticket.turns:
            _play(actor, f"ticket-{number}", ticket.user_id, at, turn)
            at += BETWEEN_TURNS
    return project


def _free_project_name() -> str:
    name = "sample"
    number = 1
    while Project.objects.filter(name__iexact=name).exists():
        number += 1
        name = f"sample-{number}"
    return name


def _set_up_shop(actor: Actor) -> None:
    create_agent(
        actor,
        name=story.AGENT,
        instructions=story.INSTRUCTIONS,
        variables=story.VARIABLES,
        # So that loading samples sends nothing to a model provider.
        extractor="builtin",
    )
    for name, value in story.SHARED.items():
        add_memory(actor, name=name, content=value, access="read")
    for policy in story.POLICIES:
        add_memory(actor, content=policy, tags=["policy"], access="read")
    for user_id, (name, email) in story.USERS.items():
        save_user(actor, user_id, name=name, email=email)


def _play(
    actor: Actor, session_id: str, user_id: str, at: datetime, turn: story.Turn
) -> None:
    """Stores one turn as an application with a model of its own would."""

    def append(*messages: dict[str, Any]) -> list[Message]:
        dated = [{**message, "created_at": at.isoformat()} for message in messages]
        drafts = parse_messages(actor.project, dated)
        appended = transcript.append(
            actor, session_id, drafts, user_id=user_id, agent_name=story.AGENT
        )
        digest(appended)
        return drafts

    append({"role": "user", "content": turn.said})
    if turn.tool:
        append(*_tool_messages(turn.tool))
    context = context_for(actor, session_id=session_id).context
    [reply] = append(
        {"role": "assistant", "content": turn.reply, "context_id": context.public_id}
    )
    if turn.flag:
        review.raise_flag(actor, reply.session, message=reply, reason=turn.flag)


def _tool_messages(tool: story.ToolUse) -> list[dict[str, Any]]:
    """The call and its result."""
    function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
    call = {"id": "call_1", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": json.dumps(tool.result)},
    ]
