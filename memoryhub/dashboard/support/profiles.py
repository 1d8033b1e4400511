"""A user's profile as their prompts get it, and staff's say in what it holds."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import redirect

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import agents_in, with_versions
from memoryhub.chat.prompting import gathering
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.core.health import tolerate
from memoryhub.core.warnings import warn
from memoryhub.dashboard.shared.dialogs import notify
from memoryhub.dashboard.shared.screen import PageRequest, action, link, whole_number
from memoryhub.dashboard.support.memory_notices import why_unused
from memoryhub.memories import editing
from memoryhub.memories.models import Memory, Source
from memoryhub.memories.scopes import Scope, find_memory, memories_for
from memoryhub.recall.profile import profile_of
from memoryhub.recall.standing import Tier

ALWAYS = "Set to be in every prompt"
REASONS = {
    Tier.PINNED: "Pinned",
    Tier.NEED: "A need or a constraint",
    Tier.STANDING: "Who they are, or what they prefer",
    Tier.BACKGROUND: "Part of their life",
}
CHOICES = {"pin": True, "keep_out": False, "automatic": None}
DONE = {
    True: "Pinned to the profile.",
    False: "Kept out of the profile. Agents still get it when a question is about it.",
    None: "Undone. Its text decides whether it is in the profile.",
}
CHANGED = (
    "Someone changed this memory after you opened the page, so nothing was done. "
    "Check it, and choose again."
)
MOST_KEPT_OUT = 100
OPEN_LINES = 12


@dataclass
class Shown:
    """One profile, and the agents that get it."""

    agents: list[str] = field(default_factory=list)
    # Why each memory is in it, by the memory's public id. The most needed first.
    reasons: dict[str, str] = field(default_factory=dict)
    is_full: bool = False
    is_off: bool = False
    lines: list[tuple[Memory, str]] = field(default_factory=list)

    @property
    def first_lines(self) -> list[tuple[Memory, str]]:
        return self.lines[:OPEN_LINES]

    @property
    def other_lines(self) -> list[tuple[Memory, str]]:
        return self.lines[OPEN_LINES:]


def _profile_for(person: EndUser, version: AgentVersion) -> Shown:
    if not version.memory or not version.memory_tokens:
        return Shown(is_off=True)
    scope = Scope(person.project, person, version.agent)
    always_on = [line.item for line in gathering.always_on(scope, (), None)]
    reasons = {item.ref: ALWAYS for item in gathering.kept(always_on)}
    profile = profile_of(person, version)
    for memory in profile.memories:
        reasons.setdefault(memory.public_id, REASONS[profile.tiers[memory.pk]])
    return Shown(
        reasons=reasons, is_full=bool(profile.left_out), is_off=not version.recall_limit
    )


def _profiles(person: EndUser) -> list[Shown]:
    """One for all agents, or one for each group of agents whose profiles are equal."""
    in_reach = Memory.objects.filter(
        Q(user=person) | Q(user=None, project=person.project)
    )
    with_private = set(in_reach.exclude(agent=None).values_list("agent", flat=True))
    agents = with_versions(agents_in(person.project)).select_related("published")
    by_settings: dict[Hashable, Shown] = {}
    by_content: dict[Hashable, Shown] = {}
    for agent in agents.order_by("name"):
        version = agent.published or agent.newest[0]  # type: ignore[attr-defined]
        version.agent = agent
        settings = (
            agent.pk if agent.pk in with_private else None,
            version.memory,
            version.recall_limit > 0,
            min(version.memory_tokens, version.context_tokens),
        )
        if settings not in by_settings:
            found = _profile_for(person, version)
            content = (tuple(found.reasons), found.is_full, found.is_off)
            by_settings[settings] = by_content.setdefault(content, found)
        by_settings[settings].agents.append(agent.name)
    return sorted(by_content.values(), key=lambda one: (one.is_off, -len(one.agents)))


def on_user_page(actor: Actor, person: EndUser) -> dict[str, Any]:
    profiles: list[Shown] = []
    if not person.erasing:
        with tolerate("search index", "The profile can't be shown."):
            profiles = _profiles(person)
    refs = {ref for profile in profiles for ref in profile.reasons}
    source = Prefetch(
        "sources", Source.objects.select_related("message")[:1], to_attr="first_sources"
    )
    visible = memories_for(actor).select_related("agent")
    found = visible.prefetch_related(source).in_bulk(refs, field_name="public_id")
    for profile in profiles:
        profile.lines = [
            (found[ref], reason)
            for ref, reason in profile.reasons.items()
            if ref in found
        ]
    kept_out = visible.filter(
        user=person, in_profile=False, status=Memory.Status.ACTIVE
    ).exclude(public_id__in=refs)
    return {
        "profiles": profiles,
        "profile_refs": refs,
        "kept_out": kept_out.order_by("-updated_at")[:MOST_KEPT_OUT],
    }


def _why_no_effect(memory: Memory) -> str:
    if memory.read_mode == Memory.ReadMode.SYSTEM_PROMPT:
        return "Its settings put it in every prompt, whatever is chosen here."
    if not memory.in_profile:
        return ""
    if memory.has_ended:
        return "It has ended, so it stays out of the profile."
    return why_unused(memory)


def _choose(request: PageRequest, memory: Memory, wanted: bool | None) -> str:
    """Says what was done. A repeat, or a colleague's equal choice, is no conflict."""
    version = None
    if memory.in_profile != wanted:
        version = whole_number(request.POST, "version")
    try:
        saved = editing.edit_memory(
            request.actor, memory, expected_version=version, in_profile=wanted
        )
    except Conflict:
        warn(CHANGED)
        return ""
    if hindrance := _why_no_effect(saved):
        warn(hindrance)
    return DONE[wanted]


@action(Permission.WRITE, or_on_test_users=True)
def choose(request: PageRequest, ref: str) -> HttpResponse:
    memory = find_memory(request.actor, ref)
    choice = request.POST.get("choice", "")
    if choice not in CHOICES:
        raise Invalid("choice must be pin, keep_out or automatic.", field="choice")
    notify(request, _choose(request, memory, CHOICES[choice]))
    if "to_user" in request.GET and memory.user_id:
        return redirect(link(request, "user", memory.user_id))
    return redirect(link(request, "memory", ref))
