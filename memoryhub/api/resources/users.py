"""Routes that list and save users, and issue browser tokens for them."""

from datetime import datetime
from typing import TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.tokens import issue_token
from memoryhub.accounts.users import find_user, save_user, users_for, users_with_address
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.resources.records import Json, MemoryOut, memory_out, with_relations
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.core.errors import NotFound
from memoryhub.memories.scopes import memories_for
from memoryhub.recall.profile import profile_of

LOOKUPS = {"user_id": "external_id", "name": "name__iexact"}


class UserQuery(fields.Paged):
    user_id = fields.UserId()
    name = fields.Text(allow_blank=False)
    email = fields.Text(allow_blank=False)


class Profile(Shape):
    example = {"user_id": "alice", "name": "Alice"}

    user_id = fields.UserId(required=True)
    name = fields.Text(max_length=200)
    email = fields.Text(max_length=254)
    metadata = fields.JsonObject()
    time_zone = fields.Text(
        allow_null=True,
        help_text="A name such as Europe/London. Empty or null for the installation's",
    )

    def validate_time_zone(self, name: str | None) -> str:
        return name or ""


class UserOut(TypedDict):
    user_id: str
    name: str
    email: str
    metadata: Json
    time_zone: str
    is_test: bool
    created_at: datetime


def user_out(user: EndUser) -> UserOut:
    return {
        "user_id": user.external_id,
        "name": user.name,
        "email": user.email,
        "metadata": user.metadata,
        "time_zone": user.time_zone,
        "is_test": user.is_test,
        "created_at": user.created_at,
    }


class Users(Endpoint):
    @operation(
        "List users", needs=Permission.READ, query=UserQuery, returns=list_of(UserOut)
    )
    def get(self, call: Call) -> Json:
        found = users_for(call.actor)
        if "email" in call.query:
            found = users_with_address(call.actor, call.query["email"])
        for name, lookup in LOOKUPS.items():
            if name in call.query:
                found = found.filter(**{lookup: call.query[name]})
        return call.page(found, ["-id"], user_out)

    @operation(
        "Create or update a user",
        needs=Permission.WRITE,
        body=Profile,
        returns=UserOut,
        statuses=[201, 200],
    )
    def post(self, call: Call) -> UserOut:
        def save() -> Refs:
            user, created = save_user(call.actor, **call.data)
            return {"user": user.pk, "status": 201 if created else 200}

        refs = once(call, save)
        call.status = refs["status"]
        user = users_for(call.actor).filter(pk=refs["user"]).first()
        if user is None:
            raise NotFound("This user has been erased since.", field="user_id")
        return user_out(user)


class ProfileQuery(Shape):
    agent = fields.agent_name()


class OneUserOut(UserOut):
    """`profile` has the most needed first. Without `agent`, it has nothing private."""

    profile: list[MemoryOut]


class OneUser(Endpoint):
    @operation(
        "Get a user, with their profile",
        needs=Permission.READ,
        query=ProfileQuery,
        returns=OneUserOut,
    )
    def get(self, call: Call, user_id: str) -> OneUserOut:
        user = find_user(call.actor, user_id)
        if user is None and user_id.endswith("/"):
            # An id may hold slashes, and any route may end with one.
            user = find_user(call.actor, user_id.removesuffix("/"))
        if user is None or user.erasing:
            raise NotFound("There is no such user in this project.")
        version = None
        if "agent" in call.query:
            agent = find_agent(call.actor.project, call.query["agent"])
            version = current_version(agent)
        pks = [memory.pk for memory in profile_of(user, version).memories]
        found = with_relations(memories_for(call.actor)).in_bulk(pks)
        profile = [memory_out(found[pk]) for pk in pks if pk in found]
        return {**user_out(user), "profile": profile}


class TokenRequest(Shape):
    example = {"user_id": "alice"}

    user_id = fields.UserId(required=True)
    agent = fields.agent_name()
    expires_in = fields.Count(
        max_value=30 * 86_400, help_text="Seconds; an hour unless given"
    )


class TokenOut(TypedDict):
    token: str
    user_id: str
    agent: str
    expires_at: datetime


class Tokens(Endpoint):
    @operation(
        "Issue a browser token",
        needs=Permission.WRITE,
        body=TokenRequest,
        returns=TokenOut,
        statuses=[201],
    )
    def post(self, call: Call) -> TokenOut:
        agent = find_agent(call.actor.project, call.data.get("agent"))
        user_id = call.data["user_id"]
        seconds = call.data.get("expires_in", 3600)
        token, row = issue_token(
            call.actor, user_id=user_id, agent_name=agent.name, seconds=seconds
        )
        return {
            "token": token,
            "user_id": user_id,
            "agent": agent.name,
            "expires_at": row.expires_at,
        }
