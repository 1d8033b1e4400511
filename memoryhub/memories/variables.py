"""Named memories, as an agent sees and sets them."""

from collections.abc import Collection, Iterable

from django.db import transaction

from memoryhub.accounts.users import lock_user
from memoryhub.agents.models import AgentVersion
from memoryhub.core.errors import Forbidden
from memoryhub.memories import records
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope


def winners(memories: Iterable[Memory]) -> dict[str, Memory]:
    ordered = sorted(memories, key=lambda memory: memory.precedence)
    return {memory.name: memory for memory in ordered if memory.name}


def look_up(scope: Scope, names: Collection[str]) -> dict[str, Memory]:
    return winners(scope.active().filter(name__in=names)) if names else {}


def for_template(
    scope: Scope, version: AgentVersion, names: Collection[str]
) -> dict[str, Memory]:
    """Looks the names up, creating missing ones for this agent and user with the agent's default."""
    found = look_up(scope, names)
    for name in names:
        known, default = found.get(name), version.variables.get(name, "")
        is_current = known and (
            known.origin != Memory.Origin.DEFAULT or known.content == default
        )
        if is_current or scope.user is None:
            continue
        with transaction.atomic():
            lock_user(scope.user.pk)
            memory = records.find_same(scope, name=name, content="") or records.create(
                scope,
                author=version.agent.name,
                name=name,
                content=default,
                origin=Memory.Origin.DEFAULT,
            )
            if memory.origin == Memory.Origin.DEFAULT:
                records.revise(
                    memory,
                    author=version.agent.name,
                    reason="The default changed",
                    content=default,
                )
        if memory.status == Memory.Status.ACTIVE:
            found[name] = memory
    return found


def set_by_agent(
    scope: Scope, name: str, value: str, warnings: list[str] | None = None
) -> Memory:
    """Writes the locked user's own row. A shared variable is overridden for them, never changed."""
    assert scope.agent is not None
    visible = list(scope.within_reach().filter(name=name))
    on_purpose = [
        memory for memory in visible if memory.origin != Memory.Origin.DEFAULT
    ]
    current = winners(on_purpose or visible).get(name)
    if current and current.access == Memory.Access.READ:
        raise Forbidden("This variable is read-only.")
    inherited = (
        {key: getattr(current, key) for key in ("description", "read_mode", "access")}
        if current
        else {}
    )
    own = (
        current
        if current and current.user_id
        else records.find_same(scope, name=name, content="")
    )
    fields = {"content": value, "origin": Memory.Origin.TOOL, **inherited}
    if own is None:
        return records.create(
            scope, author=scope.agent.name, warnings=warnings, name=name, **fields
        )
    records.revise(own, author=scope.agent.name, reason="", warnings=warnings, **fields)
    return own
