"""Finds, creates and edits users: the people who talk to agents."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Concat, Lower

from memoryhub.accounts import pasted
from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_user
from memoryhub.accounts.models import EndUser, Project
from memoryhub.accounts.name_index import may_spell
from memoryhub.accounts.reserved_ids import is_reserved, reserved_id
from memoryhub.audit import log as audit
from memoryhub.core import limits, time_zones
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.core.querying.narrowing import Condition, Narrowed, either, selected
from memoryhub.core.querying.prepared import Prepared
from memoryhub.text.spellings import any_spelling

PROFILE_FIELDS = ("name", "email", "metadata", "time_zone")
# Longer than an id, a name and an address together.
LONGEST_SEARCH = 700
_user_called = Prepared(
    lambda project, user_id: EndUser.objects.filter(
        project=project, external_id=user_id
    )
)


def users_for(actor: Actor) -> QuerySet[EndUser]:
    return EndUser.objects.filter(actor.visible(user=""))


def find_user(actor: Actor, user_id: str) -> EndUser | None:
    """The user with this id, if there is one whom the actor may read."""
    if not actor.may_for_someone(Permission.READ):
        raise actor.refusal(Permission.READ)
    user = _user_called.first(actor.project.pk, user_id)
    if user and actor.may(Permission.READ, user):
        return user
    return None


def _in_any_case(actor: Actor, field: str, text: str) -> QuerySet[Any]:
    """The keys of the users with this in a field, from the index on its lower case."""
    in_project = EndUser.objects.filter(project=actor.project).values("pk")
    return in_project.alias(lowered=Lower(field)).filter(lowered=Lower(Value(text)))


def _users_among(actor: Actor, pks: QuerySet[Any]) -> QuerySet[EndUser]:
    # Nested, or SQLite would go through the project's users in search of them.
    visible = users_for(actor).filter(pk=OuterRef("pk"))
    return EndUser.objects.filter(Exists(visible), pk__in=pks)


def users_with_address(actor: Actor, address: str) -> QuerySet[EndUser]:
    return _users_among(actor, _in_any_case(actor, "email", address))


def _with_id_or_address(actor: Actor, text: str) -> QuerySet[EndUser]:
    by_id = EndUser.objects.filter(project=actor.project, external_id=text).values("pk")
    # A union, so that each half takes its own index.
    return _users_among(actor, _in_any_case(actor, "email", text).union(by_id))


def users_called(actor: Actor, text: str) -> QuerySet[EndUser]:
    """Users whose id or e-mail address is this text.

    If there are none, the owners of any address in it, as in `Ann <ann@example.com>`.
    """
    exact = _with_id_or_address(actor, text)
    addresses = pasted.addresses_in(text)
    if not addresses or len(text) > LONGEST_SEARCH or exact.exists():
        return exact
    first, *others = [
        _in_any_case(actor, field, address)
        for address in addresses
        for field in ("email", "external_id")
    ]
    return _users_among(actor, first.union(*others))


def users_meant(
    actor: Actor, text: str, *, with_tests: bool = False
) -> QuerySet[EndUser]:
    """The users that a filter box means: `users_called`, or else those of this name.

    A test user's name may be a real user's id, so it counts only `with_tests`.
    """
    called = users_called(actor, text)
    name = " ".join(pasted.words_in(text))
    name_pattern = any_spelling(name)
    if not name_pattern or len(text) > LONGEST_SEARCH or called.exists():
        return called
    has_name = Q(name__regex=f"^{name_pattern}$")
    condition = Condition(has_name, may_spell([name]), is_exact=False)
    named = Narrowed(users_for(actor), [condition]).all()
    if with_tests:
        return named
    return named.filter(is_test=False)


def users_resembling(actor: Actor, text: str) -> Narrowed[EndUser]:
    """Users with every word somewhere in their id, name or e-mail address.

    Case, accents and order don't matter. A pasted address finds its owner, whatever
    name stands beside it.
    """
    users = users_for(actor)
    if len(text) > LONGEST_SEARCH:
        return Narrowed(users.none())
    words = pasted.words_in(text) or [text]
    has_every_word = Q()
    for word in set(words):
        has_every_word &= Q(profile__regex=any_spelling(word))
    called = users_called(actor, text)
    candidates = may_spell(words)
    if candidates:
        candidates = either(candidates, selected(called))
    holds = has_every_word | Q(pk__in=called.values("pk"))
    profile = Concat("external_id", Value("\n"), "name", Value("\n"), "email")
    condition = Condition(holds, candidates, is_exact=False)
    return Narrowed(users.alias(profile=profile), [condition])


def users_like(actor: Actor, text: str) -> QuerySet[EndUser]:
    return users_resembling(actor, text).all()


def _has_typed_id(user: EndUser) -> bool:
    """True for a test user from before test users had reserved ids."""
    return user.is_test and not user.copy_of_id and not is_reserved(user.external_id)


def make_way(project: Project, user_id: str) -> None:
    """Moves a test user who holds a real person's id to a reserved one."""
    holder = _user_called.first(project.pk, user_id)
    if holder is None or not _has_typed_id(holder):
        return
    with transaction.atomic():
        test_user = lock_user(holder.pk)
        if not _has_typed_id(test_user):
            return
        # A client asked for these by the typed id, so a real person may hold them.
        test_user.tokens.all().delete()
        test_user.name = test_user.name or user_id
        test_user.external_id = reserved_id(f"{user_id} {test_user.pk}")
        test_user.save(update_fields=["name", "external_id"])


def ensure_user(actor: Actor, user_id: str, *, is_test: bool = False) -> EndUser:
    """Finds or creates a user. The caller's transaction undoes a refused creation.

    With `is_test`, `user_id` is the name of a test user, whose id is made from it.
    """
    user_id = limits.check_id(user_id, field="user_id")
    name = ""
    if is_test and not is_reserved(user_id):
        name = user_id
        user_id = reserved_id(name)
    user = _user_called.first(actor.project.pk, user_id)
    # Staff may mean the test user who has this id, from the playground. Any other
    # caller means a real person.
    if user and _has_typed_id(user) and actor.kind != "staff":
        make_way(actor.project, user_id)
        user = None
    if user is None:
        user, _ = actor.project.users.get_or_create(
            external_id=user_id,
            defaults={"name": name, "is_test": is_reserved(user_id)},
        )
    if is_test and not user.is_test:
        raise Conflict(
            "That id is a real user's. Choose another name for your test user.",
            field="user_id",
        )
    actor.require(Permission.WRITE, user)
    return user


@transaction.atomic
def save_user(
    actor: Actor, user_id: str, *, expected_version: int | None = None, **profile: Any
) -> tuple[EndUser, bool]:
    """Creates or updates a user, and says whether it created them.

    `profile` may hold `name`, `email`, `metadata` and `time_zone`. With
    `expected_version`, a profile that has changed since that version is a conflict.
    """
    zone_name = profile.get("time_zone")
    if zone_name and zone_name not in time_zones.known_names():
        raise Invalid(time_zones.UNKNOWN, field="time_zone")
    found = find_user(actor, user_id)
    user = lock_user(ensure_user(actor, user_id).pk)
    existed = found == user
    if "metadata" in profile:
        limits.check_metadata(profile["metadata"])
    changed = [
        name
        for name in PROFILE_FIELDS
        if name in profile and profile[name] != getattr(user, name)
    ]
    if not changed:
        return user, not existed
    if expected_version not in (None, user.version):
        raise Conflict(
            "Someone changed this profile while you were editing.", field="version"
        )
    for name in changed:
        setattr(user, name, profile[name])
    if existed:
        user.version += 1
        audit.record(actor, "user.edit", f"user:{user.pk}", user=user, fields=changed)
    user.save(update_fields=[*changed, "version"])
    return user, not existed
