"""The playground's composer: sends, retries or stops, and streams the reply."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.db import Error as DatabaseError
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from memoryhub.accounts.actors import Permission
from memoryhub.chat import turn
from memoryhub.chat.outcome import Relay
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import history, images
from memoryhub.conversations.incoming import parse_messages
from memoryhub.core import limits, outages
from memoryhub.core.errors import Conflict, Invalid, Refusal
from memoryhub.core.streams import report_stream_failure
from memoryhub.core.warnings import warn
from memoryhub.dashboard.shared.screen import PageRequest, action
from memoryhub.dashboard.workbench.bench import Bench
from memoryhub.workbench import live_reply
from memoryhub.workbench.live_reply import LiveReply

UNSAVED_PROMPT = "This reply used a prompt that is not saved in any version."
OTHER_AGENT = "This session is another agent's. Reload the page to start a new one."


@action(Permission.PLAY)
def send(request: PageRequest) -> HttpResponseBase:
    """Takes the form's `message`, or its `retry` or `stop`."""
    bench = Bench.of(request)
    if bench.has_left_session:
        raise Conflict(OTHER_AGENT)
    if "stop" in request.POST:
        if bench.session:
            live_reply.stop(bench.session)
        return HttpResponse(status=204)

    live = LiveReply()
    asked = _chat_request(request, bench)
    asked.checkpoint = live.checkpoint
    with live.running():
        exchange = turn.begin(request.actor, asked)
    return StreamingHttpResponse(
        _lines(exchange, live),
        content_type="application/x-ndjson",
        headers={"X-Accel-Buffering": "no"},
    )


def _chat_request(request: PageRequest, bench: Bench) -> ChatRequest:
    asked = ChatRequest(
        [],
        bench.session_id,
        bench.user.external_id,
        bench.version.agent.name,
        bench.version.number,
        backend=bench.backend,
        model=bench.model,
        is_retry="retry" in request.POST and bench.version.memory,
    )
    if not asked.is_retry:
        said = [{"role": "user", "content": request.POST.get("message", "")}]
        if not bench.version.memory:
            said = _conversation_so_far(request, bench) + said
        most = limits.MESSAGES_PER_REQUEST
        newest = said[-most:]
        asked.drafts = parse_messages(request.actor.project, newest)

    instructions = request.POST.get("instructions", bench.version.instructions)
    if instructions != bench.version.instructions:
        request.actor.require(Permission.EDIT_AGENTS)
        limits.check_size(instructions, limits.MESSAGE_BYTES, field="instructions")
        asked.overrides["instructions"] = instructions
        warn(UNSAVED_PROMPT)
    return asked


def _conversation_so_far(request: PageRequest, bench: Bench) -> list[dict[str, Any]]:
    """What the page shows, for an agent with memory off, which keeps no history.

    That is what the session held before, and then the turns that only the page has.
    """
    said = []
    if bench.session:
        stored = history.from_transcript(bench.session, bench.version.window, None)
        said = images.filled(bench.session.pk, [entry.message for entry in stored])
    try:
        for question, reply in json.loads(request.POST.get("earlier", "[]")):
            said.append({"role": "user", "content": question})
            said.append({"role": "assistant", "content": reply})
    except (ValueError, TypeError, RecursionError) as error:
        raise Invalid("earlier must be a JSON list of [message, reply].") from error
    return said


def _line(**fields: Any) -> str:
    return json.dumps(fields) + "\n"


def _lines(exchange: turn.Exchange, live: LiveReply) -> Iterator[str]:
    """Streams the reply as lines of JSON. The last one has `done` or `error`."""
    try:
        with live.running(), closing(Relay(exchange.answer(stream=True))) as relay:
            # The server may hold the headers back until a line goes with them.
            yield _line(text="")
            for piece in relay:
                yield _line(text=piece)
    except Refusal as refusal:
        report_stream_failure(refusal)
        yield _line(error=refusal.message)
    except DatabaseError as error:
        report_stream_failure(error)
        outage = outages.refusal_for(error)
        if outage is None:
            raise
        yield _line(error=outage.message)
    else:
        yield _line(done=True, warnings=relay.outcome.warnings)
