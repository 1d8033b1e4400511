"""What the playground is set to. It is all in the URL, so a link keeps it."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, open_to_developers
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import ensure_user, users_for
from memoryhub.agents import versions
from memoryhub.agents.connections import choose_model, model_choices
from memoryhub.agents.models import AgentVersion
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Session
from memoryhub.core.errors import Invalid, NotFound
from memoryhub.core.ids import new_id
from memoryhub.dashboard.shared.screen import PageRequest, one, whole_number
from memoryhub.stores.backends import backend_choices, check_backend_name

MOST_CHOICES = 100
MOST_VERSIONS = 20


def test_users(actor: Actor) -> QuerySet[EndUser]:
    return users_for(actor).filter(open_to_developers(), erasing=False)


def _chosen_user(request: PageRequest) -> EndUser:
    """The test user that the address names, or else this person's own."""
    actor = request.actor
    user_pk = whole_number(request.GET, "user")
    if user_pk:
        return one(test_users(actor), "test user", pk=user_pk)
    with transaction.atomic():
        return ensure_user(actor, f"test-{actor.name}", is_test=True)


def _chosen_session(request: PageRequest, user: EndUser) -> Session | None:
    """The session that the address names, or else the user's latest."""
    session_id = request.GET.get("session")
    if not session_id:
        theirs = user.sessions.select_related("agent__published")
        return theirs.order_by("-last_message_at").first()
    session = sessions.look_up(request.actor, session_id)
    if session and session.user_id != user.pk:
        raise NotFound("That session is not this test user's.")
    return session


def version_choices(version: AgentVersion) -> list[tuple[int, str]]:
    """The newest versions, and this one, each with its state."""
    offered = {version, *version.agent.versions.order_by("-number")[:MOST_VERSIONS]}
    newest_first = sorted(offered, key=lambda offer: offer.number, reverse=True)
    return [
        (offer.number, f"Version {offer.number} ({versions.state_of(offer)})")
        for offer in newest_first
    ]


@dataclass(frozen=True)
class Bench:
    """The settings of the playground, which Compare and the recall tester share."""

    actor: Actor
    user: EndUser
    version: AgentVersion
    model: str
    backend: str
    session_id: str
    session: Session | None
    # The address names a session of another agent's, so a new one stands in for it.
    has_left_session: bool

    @classmethod
    def of(cls, request: PageRequest) -> "Bench":
        actor = request.actor
        given = request.GET
        user = _chosen_user(request)
        session = _chosen_session(request, user)
        agent = sessions.agent_for(actor, session, given.get("agent") or None)

        is_another_agents = session is not None and session.agent_id != agent.pk
        if is_another_agents:
            session = None
            session_id = new_id("ses")
        elif session:
            session_id = session.external_id
        else:
            session_id = given.get("session") or new_id("ses")

        number = whole_number(given, "version")
        if number:
            version = versions.running_version(agent, number)
        else:
            version = versions.current_version(agent)
        bench = cls(
            actor,
            user,
            version,
            model=given.get("model", ""),
            backend=check_backend_name(given.get("backend", "")),
            session_id=session_id,
            session=session,
            has_left_session=is_another_agents and bool(given.get("session")),
        )
        bench.check_model(bench.model)
        return bench

    def models(self) -> list[tuple[str, str]]:
        return [("", "The agent's own"), *model_choices(self.actor.project)[1:]]

    def check_model(self, name: str) -> str:
        if name not in dict(self.models()):
            raise Invalid("There is no such model in this project.", field="model")
        return name

    @property
    def has_model(self) -> bool:
        name = self.model or self.version.model
        return choose_model(self.actor.project.pk, name) is not None

    def query(self, **changes: Any) -> dict[str, Any]:
        """The query of an address that keeps these settings, but for the changes."""
        is_live = self.version == self.version.agent.published
        state = {
            "user": self.user.pk,
            "session": self.session_id,
            "agent": self.version.agent.name,
            "version": None if is_live else self.version.number,
            "model": self.model,
            "backend": self.backend,
        }
        return state | changes

    def choices(self) -> dict[str, Any]:
        """What each setting's list offers. The chosen agent and user are among them."""
        agents = versions.agents_in(self.actor.project).order_by("name")
        users = test_users(self.actor).order_by("-pk")
        return {
            "agents": dict.fromkeys([*agents[:MOST_CHOICES], self.version.agent]),
            "versions": version_choices(self.version),
            "models": self.models(),
            "backends": [("", "The agent's own"), *backend_choices()[1:]],
            "users": dict.fromkeys([self.user, *users[:MOST_CHOICES]]),
        }
