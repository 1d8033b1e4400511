"""Decides which account, if any, belongs to someone whom the provider vouches for.

An address is used only to find a person's invitations. Their account is then theirs by
issuer and subject, so it doesn't pass to the address's next owner.
"""

from dataclasses import dataclass
from itertools import count

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from memoryhub.accounts import staff
from memoryhub.accounts.actors import staff_actors
from memoryhub.accounts.models import AccessLink, Identity
from memoryhub.core.errors import Conflict, Forbidden

LONGEST_USERNAME = 140


@dataclass(frozen=True)
class Claims:
    """What the provider says about a person."""

    issuer: str
    subject: str
    email: str
    is_verified: bool

    @property
    def verified_address(self) -> str:
        """Empty if there is none."""
        return staff.plain_address(self.email) if self.is_verified else ""


def _identity_of(claims: Claims) -> QuerySet[Identity]:
    return Identity.objects.filter(issuer=claims.issuer, subject=claims.subject)


def account_of(claims: Claims) -> User | None:
    return User.objects.filter(identity__in=_identity_of(claims)).first()


def _require_verified(claims: Claims) -> str:
    if not claims.email:
        raise Forbidden(
            "Your provider gave no e-mail address, so we can't find your invitation. "
            "Ask whoever manages it to share the email claim with MemoryHub.",
            code="no_address",
        )
    if not claims.is_verified:
        raise Forbidden(
            f"Your provider hasn't verified the address {claims.email}. Verify it "
            "there, and sign in again.",
            code="unverified",
        )
    return claims.verified_address


def _not_invited(claims: Claims) -> Forbidden:
    return Forbidden(
        f"{claims.email or 'This account'} is not invited here. Ask an admin for an "
        "invitation, or choose another account at your provider.",
        code="not_invited",
    )


def _account_made_for(address: str) -> User | None:
    """An account that a command gave this address. No screen can set one."""
    unconnected = User.objects.filter(identity=None, email__iexact=address)
    found = [one for one in unconnected if staff.plain_address(one.email) == address]
    return found[0] if len(found) == 1 else None


def _new_account(address: str) -> User:
    """An unsaved one. Anyone can choose a name, so an account of that name isn't it."""
    name = wanted = address[:LONGEST_USERNAME]
    numbers = count(2)
    while User.objects.filter(username__iexact=name).exists():
        name = f"{wanted}-{next(numbers)}"
    person = User(username=name)
    person.set_unusable_password()
    return person


def _links_for(claims: Claims, opened: AccessLink | None) -> list[AccessLink]:
    links = staff.invitations_to(claims.verified_address)
    if opened is None or opened in links:
        return links
    if opened.email:
        address = _require_verified(claims)
        raise Forbidden(
            f"This invitation is for another address than {address}. Choose that "
            "account at your provider, or ask for a new invitation.",
            code="other_address",
        )
    return [opened, *links]


def _bind(person: User, claims: Claims) -> None:
    values = {"issuer": claims.issuer, "subject": claims.subject}
    if claims.is_verified:
        values["email"] = claims.verified_address
    try:
        Identity.objects.update_or_create(staff=person, defaults=values)
    except IntegrityError as error:
        raise Conflict(
            "That account at your provider is already connected to another account "
            "here.",
            code="already_connected",
        ) from error


@transaction.atomic
def admit(claims: Claims, opened: AccessLink | None = None) -> User:
    """The person's account, with their invitations accepted. Refuses all others.

    `opened` is the invitation or first admin's link that they came by, if any.
    """
    person = account_of(claims)
    if person is None:
        address = _require_verified(claims)
        person = _account_made_for(address) or _new_account(address)
    if not person.is_active:
        raise Forbidden("Your account here is deactivated.", code="deactivated")
    for link in _links_for(claims, opened):
        staff.redeem(link, person)
    if person.pk is None or not staff_actors(person):
        raise _not_invited(claims)
    _bind(person, claims)
    return person


@transaction.atomic
def connect(person: User, claims: Claims) -> None:
    """Lets someone who is signed in use this identity, in place of any earlier one."""
    _require_verified(claims)
    _bind(person, claims)
