"""OpenAI's chat protocol: an app gains memory by changing its base URL and key."""

import time

from django.http import HttpResponseBase
from rest_framework.request import Request

from memoryhub.accounts.actors import Permission
from memoryhub.agents.models import Agent
from memoryhub.agents.versions import agents_in, find_agent
from memoryhub.api.bodies import read_json
from memoryhub.api.endpoint import Call, authorize, operation
from memoryhub.api.protocols import completion_reply
from memoryhub.api.protocols.completion_request import read_request
from memoryhub.api.protocols.openai_errors import OpenAiEndpoint
from memoryhub.api.protocols.turns import start_turn
from memoryhub.api.resources.records import Json
from memoryhub.core.ids import new_id


class Completions(OpenAiEndpoint):
    # Not an `operation`, which would refuse the fields that are meant for the model.
    def post(self, request: Request) -> HttpResponseBase:
        credential = authorize(request, Permission.WRITE)
        body = read_json(request)
        call = Call(request, credential, raw=body, data={}, query={}, status=200)
        turn = start_turn(call, read_request(call))
        head = {
            "id": new_id("chatcmpl"),
            "created": int(time.time()),
            "model": body["model"],
        }
        if body.get("stream"):
            return completion_reply.streamed(call, turn, head)
        return completion_reply.plain(call, turn, head)


def _as_model(agent: Agent, owner: str) -> Json:
    return {
        "id": agent.name,
        "object": "model",
        "created": int(agent.created_at.timestamp()),
        "owned_by": owner,
    }


class Models(OpenAiEndpoint):
    @operation("List agents as models", needs=Permission.READ)
    def get(self, call: Call, name: str | None = None) -> Json:
        project = call.actor.project
        if name:
            return _as_model(find_agent(project, name), project.name)
        agents = agents_in(project).exclude(published=None).order_by("pk")
        models = [_as_model(agent, project.name) for agent in agents]
        return {"object": "list", "data": models}
