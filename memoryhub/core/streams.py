"""Tells the request log and the metrics about a stream that failed after its 200."""

from contextvars import ContextVar

from memoryhub.core.errors import Refusal
from memoryhub.core.outages import outage_of

failure_status: ContextVar[int | None] = ContextVar("failure_status", default=None)


def report_stream_failure(error: BaseException) -> None:
    """Has this request logged and counted with the status that the error deserves.

    Call it from a streamed response that turns the error into an event.
    """
    if isinstance(error, Refusal):
        failure_status.set(error.status)
    elif outage_of(error):
        failure_status.set(503)
    else:
        failure_status.set(500)
