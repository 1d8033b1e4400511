"""Conversations that end in a complaint, as an app with its own model stores them."""

from memoryhub.conversations.models import Message
from tests.clients import assistant, user

SESSION = "today"


def tell(api, text, session="earlier", **fields):
    api.append(session, user(text), assistant("Noted."), **fields)


def complain(api, question, reply, complaint, *, recorded=True, **fields):
    """Returns the complaint's message."""
    api.append(SESSION, user(question), **fields)
    answer = assistant(reply)
    if recorded:
        answer["context_id"] = api.post("context", session_id=SESSION)["context_id"]
    api.append(SESSION, answer, user(complaint), **fields)
    return Message.objects.latest("pk")


def set_agent(api, **settings):
    (agent,) = api.get("agents")["results"]
    api.patch(f"agents/{agent['name']}", **settings)
