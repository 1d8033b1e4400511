"""What the command and the dashboard call to relearn a user or a session."""

import time
from collections.abc import Callable, Mapping

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Session
from memoryhub.core.database import release_connection
from memoryhub.core.errors import Conflict
from memoryhub.relearning.carrying_out import Execution
from memoryhub.relearning.planning import Plan
from memoryhub.relearning.rehearsal import Outdated, Rehearsal

# Is told how many messages have been read, and of how many.
Progress = Callable[[int, int], None]
POLL_SECONDS = 0.5
# How long the same messages may wait for a model, when nobody is watching.
PATIENCE_SECONDS = 300
ATTEMPTS = 3
ALWAYS_COUNTED = ("added", "restored", "superseded", "unchanged")


class Stalled(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "The messages can't be read now: the extraction model is not answering. "
            "This user's memories are as they were. Try again later."
        )


def summary(counts: Mapping[str, int]) -> str:
    named = [
        f"{count:,} {name}"
        for name, count in counts.items()
        if count or name in ALWAYS_COUNTED
    ]
    return ", ".join(named)


def begin(actor: Actor, user: EndUser, session: Session | None = None) -> Rehearsal:
    actor.require(Permission.WRITE, user)
    return Rehearsal.begin(user, session)


def read_for(rehearsal: Rehearsal, seconds: float) -> None:
    """Reads on until the end, the time is up, or the model makes it wait."""
    rehearsal.check_current()
    deadline = time.monotonic() + seconds
    while not rehearsal.is_finished():
        if not rehearsal.step() or time.monotonic() >= deadline:
            return


def _read_all(rehearsal: Rehearsal, progress: Progress | None) -> None:
    moved_at = time.monotonic()
    while not rehearsal.is_finished():
        if rehearsal.step():
            moved_at = time.monotonic()
        elif time.monotonic() - moved_at > PATIENCE_SECONDS:
            raise Stalled
        else:
            release_connection()
            time.sleep(POLL_SECONDS)
        if progress:
            progress(rehearsal.count_read(), len(rehearsal.places))


def carry_out(actor: Actor, plan: Plan) -> None:
    """Makes the plan's changes. Each is audited, and so is the whole."""
    reach = plan.rehearsal.reach
    actor.require(Permission.WRITE, reach.user)
    Execution(actor, plan).run()
    action = "user.relearn"
    target = f"user:{reach.user.pk}"
    if reach.session_pk:
        action = "session.reprocess"
        target = f"session:{reach.session_pk}"
    counts = {name: count for name, count in plan.counts.items() if count}
    audit.record(actor, action, target, user=reach.user, counts=counts)


def relearn(
    actor: Actor,
    user: EndUser,
    *,
    session: Session | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Plan:
    """Reads the user's messages again, and returns what changed or would change.

    It starts again if the user's facts change meanwhile, as they may in a chat.
    """
    for _ in range(ATTEMPTS):
        rehearsal = begin(actor, user, session)
        try:
            _read_all(rehearsal, progress)
            plan = Plan(rehearsal)
            if not dry_run:
                carry_out(actor, plan)
            return plan
        except Outdated:
            continue
        finally:
            rehearsal.discard()
    raise Outdated
