"""What the playground is set to. It all lives in the URL, so a refresh or a shared link keeps it."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import ensure_user, users_for
from memoryhub.agents import versions
from memoryhub.agents.connections import choose_model, model_choices
from memoryhub.agents.models import AgentVersion
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Session
from memoryhub.core.errors import Invalid, NotFound
from memoryhub.core.ids import new_id
from memoryhub.dashboard.screen import PageRequest, one, whole_number
from memoryhub.stores.backends import backend_choices, check_backend_name

MOST_CHOICES = 100


def test_users(actor: Actor) -> QuerySet[EndUser]:
    return users_for(actor).filter(is_test=True, erasing=False)


def _own_test_user(actor: Actor) -> EndUser:
    name = f"test-{actor.name}"
    if user := test_users(actor).filter(external_id=name).first():
        return user
    with transaction.atomic():
        is_taken = actor.project.users.filter(external_id=name).exists()
        return ensure_user(
            actor, f"{name}-{actor.pk}" if is_taken else name, is_test=True
        )


def version_choices(version: AgentVersion) -> list[tuple[int, str]]:
    live = version.agent.published
    numbers = {
        version.number,
        *version.agent.versions.order_by("-number").values_list("number", flat=True)[
            :20
        ],
    }

    def state(number: int) -> str:
        return (
            "draft"
            if live is None or number > live.number
            else "published"
            if number == live.number
            else "earlier"
        )

    return [
        (number, f"Version {number} ({state(number)})")
        for number in sorted(numbers, reverse=True)
    ]


@dataclass(frozen=True)
class Bench:
    actor: Actor
    user: EndUser
    version: AgentVersion
    model: str
    backend: str
    session_id: str
    session: Session | None

    @classmethod
    def of(cls, request: PageRequest) -> "Bench":
        actor, given = request.actor, request.GET
        user_pk = whole_number(given, "user")
        user = (
            one(test_users(actor), "test user", pk=user_pk)
            if user_pk
            else _own_test_user(actor)
        )
        if session_id := given.get("session"):
            session = sessions.look_up(actor, session_id)
        else:
            session = (
                user.sessions.select_related("agent__published")
                .order_by("-last_message_at")
                .first()
            )
        if session and session.user_id != user.pk:
            raise NotFound("That session is not this test user's.")
        agent = sessions.agent_for(actor, session, given.get("agent") or None)
        number = whole_number(given, "version")
        version = (
            versions.running_version(agent, number)
            if number
            else versions.current_version(agent)
        )
        backend = check_backend_name(given.get("backend", ""))
        bench = cls(
            actor,
            user,
            version,
            given.get("model", ""),
            backend,
            session.external_id if session else session_id or new_id("ses"),
            session,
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
        return (
            choose_model(self.actor.project.pk, self.model or self.version.model)
            is not None
        )

    def query(self, **changes: Any) -> dict[str, Any]:
        is_live = self.version == self.version.agent.published
        state = {
            "user": self.user.pk,
            "session": self.session_id,
            "agent": self.version.agent.name,
        }
        return (
            state
            | {
                "version": None if is_live else self.version.number,
                "model": self.model,
                "backend": self.backend,
            }
            | changes
        )

    def choices(self) -> dict[str, Any]:
        return {
            "agents": versions.agents_in(self.actor.project).order_by("name")[
                :MOST_CHOICES
            ],
            "versions": version_choices(self.version),
            "models": self.models(),
            "backends": [("", "The agent's own"), *backend_choices()[1:]],
            "users": dict.fromkeys(
                [self.user, *test_users(self.actor).order_by("-pk")[:MOST_CHOICES]]
            ),
        }
