"""Collects the warnings of one request, so that no function has to pass them up.

A door opens a collector, any code below it calls `warn`, and the door reports what was
collected. Where none is open, as in a background job, a warning is dropped: nobody is
there to read it, and `core.health` has already logged the failure behind it.
"""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")
Result = TypeVar("Result")

_collector: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


@contextmanager
def collecting(into: list[str] | None = None) -> Iterator[list[str]]:
    """Gathers the block's warnings in a list. An outer collector gets none of them."""
    warnings = [] if into is None else into
    token = _collector.set(warnings)
    try:
        yield warnings
    finally:
        _collector.reset(token)


def collecting_between_yields(
    steps: Generator[Step, None, Result], into: list[str]
) -> Generator[Step, None, Result]:
    """Gathers the warnings of a generator, which may outlive its request's view."""
    with closing(steps):
        while True:
            with collecting(into):
                try:
                    step = next(steps)
                except StopIteration as end:
                    return end.value
            yield step


def collected() -> list[str]:
    """The open collector's own list, which later warnings join."""
    warnings = _collector.get()
    if warnings is None:
        return []
    return warnings


def warn(message: str) -> None:
    warnings = collected()
    if message not in warnings:
        warnings.append(message)
