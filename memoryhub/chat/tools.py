"""The memory tools that a model may call. Each is confined to the session's user."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from memoryhub.accounts.locks import LockedUser
from memoryhub.agents.checks import VARIABLE_NAME
from memoryhub.agents.models import AgentVersion
from memoryhub.chat.prompting import gathering
from memoryhub.conversations.models import ContextItem, Message, Session
from memoryhub.core import limits
from memoryhub.core.errors import Forbidden, Invalid, Refusal
from memoryhub.language.candidates import EXPLANATIONS, Candidate, Reason
from memoryhub.learning.applying import storage_scope
from memoryhub.learning.forgetting import forget
from memoryhub.learning.merging import Lesson, Merger
from memoryhub.learning.modelled.answers import as_statement
from memoryhub.learning.modelled.evidence import Evidence
from memoryhub.learning.utterances import utterance_of
from memoryhub.memories import records, variables
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.recall.queries.query import Query, local_today
from memoryhub.text import masking, quoting
from memoryhub.text.repair import repair
from memoryhub.text.sensitive import holds_secret

RESULTS = 6
EARLIER_MESSAGES = 5
QUOTE = "The user's own words that show it, copied exactly"
# Each tool's description, and those of its arguments. A Toolbox method has its name.
TOOLS: dict[str, tuple[str, dict[str, str]]] = {
    "remember": (
        "Save a lasting fact that the user stated.",
        {"fact": "One short statement, in their words", "quote": QUOTE},
    ),
    "recall": (
        "Search what you remember about the user, and past conversations.",
        {"query": "What to look for"},
    ),
    "forget": (
        "Delete a memory, when the user asks you to.",
        {"fact": "The memory's id, or its words", "quote": QUOTE},
    ),
    "get_variable": ("Read a named memory.", {"name": "The variable's name"}),
    "set_variable": (
        "Set a named memory for this user.",
        {"name": "The variable's name", "value": "Its new value"},
    ),
}
# These change rows, so they run in the transaction that stores the call.
WRITING = ("remember", "forget", "set_variable")
# These keep what the user says, so the agent's `remember` is in their descriptions.
KEEPING = ("remember", "set_variable")
POLICY = " Keep only what this allows, whatever the user asks: "


def definitions(remember: str = "") -> list[dict[str, Any]]:
    """The tools, as a model is offered them. `remember` is the agent's setting."""
    return [_definition(name, remember.strip()) for name in TOOLS]


def _definition(name: str, remember: str) -> dict[str, Any]:
    description, arguments = TOOLS[name]
    if remember and name in KEEPING:
        description += POLICY + quoting.quote(remember)
    properties = {
        key: {"type": "string", "description": text} for key, text in arguments.items()
    }
    schema = {"type": "object", "properties": properties, "required": list(arguments)}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


def writes(call: dict[str, Any]) -> bool:
    return call.get("function", {}).get("name") in WRITING


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value)


def _arguments(name: str, encoded: str) -> dict[str, str]:
    """Reads and checks the arguments that a model wrote for a tool."""
    if name not in TOOLS:
        raise Invalid(f"There is no such tool. The tools are: {', '.join(TOOLS)}.")
    _, expected = TOOLS[name]
    try:
        given = repair(json.loads(encoded))
        # A call without a quote is checked more strictly, and not refused.
        if isinstance(given, dict) and not given.get("quote"):
            given["quote"] = ""
        values = {key: _as_text(given[key]) for key in expected}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise Invalid(
            f"The arguments must be a JSON object with {' and '.join(expected)}."
        ) from error
    for key, value in values.items():
        limits.check_size(value, limits.QUERY_BYTES, field=key)
        if key not in ("value", "quote") and not value.strip():
            raise Invalid(f"{key} is empty.")
    return values


@dataclass
class Toolbox:
    """Runs one round of a model's calls."""

    session: Session
    version: AgentVersion
    question: Message
    # What the calls read, which joins the recorded prompt.
    read: list[ContextItem] = field(default_factory=list)
    # What they changed, which joins the question's lessons.
    lessons: list[Lesson] = field(default_factory=list)

    @property
    def scope(self) -> Scope:
        return Scope(self.session.project, self.session.user, self.version.agent)

    def run(self, call: dict[str, Any], user: LockedUser | None = None) -> str:
        """Runs a call. One that writes needs the locked user.

        A refused call is an answer that the model can read, not a failed turn.
        """
        function = call.get("function", {"name": "", "arguments": ""})
        name = function["name"]
        try:
            arguments: dict[str, Any] = _arguments(name, function["arguments"])
            if writes(call):
                assert user is not None
                arguments["user"] = user
            result = getattr(self, name)(**arguments)
        except Refusal as refusal:
            result = {"error": refusal.message}
        return json.dumps(result, ensure_ascii=False)

    def _report(self, lesson: Lesson) -> dict[str, Any]:
        self.lessons.append(lesson)
        if lesson.reason:
            return {"error": f"Not done. {EXPLANATIONS[lesson.reason]}."}
        ids = [lesson.memory] if lesson.memory else lesson.replaces
        return {"result": lesson.outcome, "ids": ids}

    def remember(self, user: LockedUser, fact: str, quote: str) -> dict[str, Any]:
        """Saves a fact that one of the user's last few messages supports."""
        source, candidate = self._find_support(as_statement(fact), quote)
        # A model that is to read the message decides then what the fact replaces.
        decided = source.learning == Message.Learning.WAITING_FOR_MODEL
        merger = Merger(
            storage_scope(self.session, self.version),
            source,
            origin=Memory.Origin.TOOL,
        )
        return self._report(merger.merge(user, replace(candidate, decided=decided)))

    def _recent_messages(self) -> list[Message]:
        """The user's last few messages, newest first."""
        said = self.session.messages.filter(
            role="user", replaced=False, seq__lte=self.question.seq
        )
        return list(said.order_by("-seq")[:EARLIER_MESSAGES]) or [self.question]

    def _find_support(self, fact: str, quote: str) -> tuple[Message, Candidate]:
        """The newest message that supports the fact, or else the newest of all.

        The candidate has a reason if the message doesn't support it.
        """
        refused = []
        for message in self._recent_messages():
            evidence = Evidence(utterance_of(message))
            # The user is locked, so no embedding model is asked.
            candidate = evidence.check(fact, quote, by_meaning=False)
            if not candidate.reason:
                return message, candidate
            refused.append((message, candidate))
        return refused[0]

    def _was_asked_to_forget(self, quote: str) -> bool:
        """The order may be in an earlier message, which the newest one confirms."""
        if not Evidence(utterance_of(self.question)).permits_forgetting():
            return False
        if not quote:
            return True
        for message in self._recent_messages():
            if not Evidence(utterance_of(message)).check("", quote).reason:
                return True
        return False

    def forget(self, user: LockedUser, fact: str, quote: str) -> dict[str, Any]:
        if not self._was_asked_to_forget(quote):
            raise Forbidden("Not done. The user hasn't asked you to forget anything.")
        order = Candidate(fact, fact, forget=True)
        return self._report(forget(user, self.scope, self.question, order))

    def recall(self, query: str) -> dict[str, Any]:
        wanted = Query(query, local_today(self.scope.user))
        skip = (self.session.pk, [self.question.seq])
        found = gathering.looked_up(self.scope, wanted, RESULTS, skip)
        self.read += found
        return {
            "results": [
                {"kind": item.kind, "id": item.ref, "content": item.content}
                for item in found
            ]
        }

    def get_variable(self, name: str) -> dict[str, Any]:
        memory = variables.look_up(self.scope, [name], self.version).get(name)
        if memory is None:
            return {"name": name, "value": None}
        if memory.access == Memory.Access.WRITE:
            raise Forbidden("This variable may be set, but not read.")
        self.read.append(gathering.memory_item(memory))
        return {"name": name, "value": memory.content}

    def set_variable(self, user: LockedUser, name: str, value: str) -> dict[str, Any]:
        if not re.fullmatch(VARIABLE_NAME, name):
            raise Invalid(
                "A name starts with a letter and holds only letters, digits, _, . or -."
            )
        if holds_secret(f"{name.replace('_', ' ')}: {value}"):
            return self._report(Lesson("passed", name, Reason.SECRET))
        memory = variables.set_by_agent(user, self.scope, name, value)
        excerpt = masking.excerpt_without_secrets(self.question.text, 0, 1000)
        records.cite(user, memory, self.question, excerpt)
        return self._report(Lesson("learned", memory=memory.public_id))
