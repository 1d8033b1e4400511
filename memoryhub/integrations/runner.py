"""Runs an agent in the way that the OpenAI Agents SDK does."""

import asyncio
from copy import copy

from memoryhub.integrations.agent import Agent, checked_session
from memoryhub.integrations.memory import Memory
from memoryhub.integrations.values import Input, Reply


class Runner:
    """`session` takes the place of the agent's own conversation, for this run."""

    @staticmethod
    def run_sync(
        agent: Agent,
        input: Input,
        *,
        user_id: str | None = None,
        session: Memory | None = None,
    ) -> Reply:
        if session is not None:
            agent = copy(agent)
            agent.session = checked_session(session)
        return agent.run(input, user_id)

    @staticmethod
    async def run(
        agent: Agent,
        input: Input,
        *,
        user_id: str | None = None,
        session: Memory | None = None,
    ) -> Reply:
        return await asyncio.to_thread(
            Runner.run_sync, agent, input, user_id=user_id, session=session
        )
