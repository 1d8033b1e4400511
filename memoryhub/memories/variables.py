"""Named memories, as an agent sees and sets them.

A variable that nobody has set has a row too, holding the default of the version that
last ran for its user. That text belongs to the agent's prompt: it is no fact.
"""

from collections.abc import Collection, Iterable
from typing import Any

from django.db import transaction

from memoryhub.accounts.locks import LockedUser, lock_user
from memoryhub.agents.models import AgentVersion
from memoryhub.core.errors import Forbidden
from memoryhub.memories import records
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope


def is_default(memory: Memory) -> bool:
    return memory.origin == Memory.Origin.DEFAULT


def winners(memories: Iterable[Memory]) -> dict[str, Memory]:
    """For each name, the memory that takes precedence."""
    ordered = sorted(memories, key=lambda memory: memory.precedence)
    return {memory.name: memory for memory in ordered if memory.name}


def _is_another_versions_default(
    memory: Memory, scope: Scope, version: AgentVersion | None
) -> bool:
    if not is_default(memory):
        return False
    if version is None and scope.agent is not None:
        version = scope.agent.published
    return version is None or memory.content != version.variables.get(memory.name, "")


def look_up(
    scope: Scope, names: Collection[str], version: AgentVersion | None = None
) -> dict[str, Memory]:
    """The variables' values for a version, which is the published one unless given."""
    if not names:
        return {}
    return winners(
        memory
        for memory in scope.active().filter(name__in=names)
        if not _is_another_versions_default(memory, scope, version)
    )


@transaction.atomic
def _store_default(scope: Scope, version: AgentVersion, name: str) -> Memory:
    """Stores the version's default as the user's own row, and returns that row.

    A row that holds a value which somebody set is left as it is.
    """
    assert scope.user is not None
    user = lock_user(scope.user.pk)
    author = version.agent.name
    default = version.variables.get(name, "")
    memory = records.find_same(user, scope, name=name, content="")
    if memory is None:
        origin = Memory.Origin.DEFAULT
        return records.create(
            user, scope, author=author, name=name, content=default, origin=origin
        )
    if is_default(memory):
        reason = "The default changed"
        records.revise(user, memory, author=author, reason=reason, content=default)
    return memory


def for_template(
    scope: Scope, version: AgentVersion, names: Collection[str]
) -> dict[str, Memory]:
    """Looks the names up, and gives the user's missing ones the version's default."""
    found = look_up(scope, names, version)
    if scope.user is None:
        return found
    for name in names:
        if name in found:
            continue
        memory = _store_default(scope, version, name)
        if memory.status == Memory.Status.ACTIVE:
            found[name] = memory
    return found


def set_by_agent(
    user: LockedUser,
    scope: Scope,
    name: str,
    value: str,
) -> Memory:
    """Writes the user's own row. A shared variable is overridden, not edited."""
    assert scope.agent is not None
    author = scope.agent.name
    current = winners(scope.within_reach().filter(name=name)).get(name)
    if current and current.access == Memory.Access.READ:
        raise Forbidden("This variable is read-only.")
    fields: dict[str, Any] = {"content": value, "origin": Memory.Origin.TOOL}
    if current:
        for inherited in ("description", "read_mode", "access"):
            fields[inherited] = getattr(current, inherited)
    own = current
    if own is None or own.user_id is None:
        own = records.find_same(user, scope, name=name, content="")
    if own is None:
        return records.create(user, scope, author=author, name=name, **fields)
    records.revise(user, own, author=author, reason="", **fields)
    return own
