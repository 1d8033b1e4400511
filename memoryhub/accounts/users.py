"""The people who talk to agents."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat, Lower

from memoryhub.accounts import pasted
from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser, Project
from memoryhub.accounts.reserved_ids import is_reserved, reserved_id
from memoryhub.audit import log as audit
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, Gone
from memoryhub.core.prepared import Prepared
from memoryhub.text.spellings import any_spelling

BEING_ERASED = "This user is being erased, so nothing can be stored for them."
PROFILE_FIELDS = ("name", "email", "metadata")
# Longer than an id, a name and an address together.
LONGEST_SEARCH = 700
_user_called = Prepared(
    lambda project, user_id: EndUser.objects.filter(
        project=project, external_id=user_id
    )
)
_locked_user = Prepared(
    lambda pk: EndUser.objects.select_for_update(no_key=True).filter(pk=pk)
)


def users_for(actor: Actor) -> QuerySet[EndUser]:
    return EndUser.objects.filter(actor.visible(user=""))


def find_user(actor: Actor, user_id: str) -> EndUser | None:
    if not actor.may_for_someone(Permission.READ):
        raise actor.refusal(Permission.READ)
    user = _user_called.first(actor.project.pk, user_id)
    if user and actor.may(Permission.READ, user):
        return user
    return None


def _with_id_or_address(actor: Actor, text: str) -> QuerySet[EndUser]:
    in_project = EndUser.objects.filter(project=actor.project).values("pk")
    by_address = in_project.alias(address=Lower("email")).filter(
        address=Lower(Value(text))
    )
    # A union, so that each half takes its own index.
    return users_for(actor).filter(
        pk__in=by_address.union(in_project.filter(external_id=text))
    )


def users_called(actor: Actor, text: str) -> QuerySet[EndUser]:
    """Users with this id or e-mail address, or else with an address pasted in it."""
    exact = _with_id_or_address(actor, text)
    addresses = pasted.addresses_in(text)
    if not addresses or len(text) > LONGEST_SEARCH or exact.exists():
        return exact
    has_address = Q()
    for address in addresses:
        has_address |= Q(email__iexact=address) | Q(external_id__iexact=address)
    return users_for(actor).filter(has_address)


def users_meant(
    actor: Actor, text: str, *, with_tests: bool = False
) -> QuerySet[EndUser]:
    """Whom a filter means: the users called so, or else those with this whole name.

    A test user's name may be a real user's id, so it counts only `with_tests`.
    """
    called = users_called(actor, text)
    name = any_spelling(" ".join(pasted.words_in(text)))
    if not name or len(text) > LONGEST_SEARCH or called.exists():
        return called
    named = users_for(actor).filter(name__regex=f"^{name}$")
    if with_tests:
        return named
    return named.filter(is_test=False)


def users_like(actor: Actor, text: str) -> QuerySet[EndUser]:
    """Users with every word somewhere in their id, name or e-mail address.

    Case, accents and order don't matter. A pasted address finds its owner, whatever
    name stands beside it.
    """
    users = users_for(actor)
    if len(text) > LONGEST_SEARCH:
        return users.none()
    has_every_word = Q()
    for word in set(pasted.words_in(text) or [text]):
        has_every_word &= Q(profile__regex=any_spelling(word))
    called = Q(pk__in=users_called(actor, text).values("pk"))
    profile = Concat("external_id", Value("\n"), "name", Value("\n"), "email")
    return users.alias(profile=profile).filter(has_every_word | called)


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


def lock_user(user_pk: int, *, even_if_erasing: bool = False) -> EndUser:
    """Orders all changes to one user's data, and keeps work in flight from outliving an erasure."""
    user = _locked_user.first(user_pk)
    if user is None or (user.erasing and not even_if_erasing):
        raise Gone(BEING_ERASED)
    return user


def lock_owner(project_pk: int, user_pk: int | None) -> None:
    """Data that belongs to no user is ordered by its project's row."""
    if user_pk is None:
        Project.objects.select_for_update(no_key=True).get(pk=project_pk)
    else:
        lock_user(user_pk, even_if_erasing=True)


@transaction.atomic
def save_user(
    actor: Actor, user_id: str, *, expected_version: int | None = None, **profile: Any
) -> tuple[EndUser, bool]:
    """Creates or updates a user, and says whether it created them.

    `profile` may hold `name`, `email` and `metadata`. With `expected_version`, a
    profile that has changed since that version is a conflict.
    """
    existed = find_user(actor, user_id) is not None
    user = lock_user(ensure_user(actor, user_id).pk)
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
