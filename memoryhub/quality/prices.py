"""What each model costs, as an admin has entered it."""

import re
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_owner
from memoryhub.accounts.models import Project
from memoryhub.agents.connections import installation_model
from memoryhub.audit import log as audit
from memoryhub.core.errors import Invalid
from memoryhub.quality.models import DailyTokens, Price

PER_TOKENS = 1_000_000
HIGHEST = Decimal(10_000_000)
DEFAULT_CURRENCY = "USD"


@dataclass(frozen=True, order=True)
class PricedModel:
    """A connection may be given another model, so a price is for the two together."""

    connection: str
    model: str


def prices_of(project: Project) -> dict[PricedModel, Price]:
    return {
        PricedModel(price.connection, price.model): price
        for price in project.prices.all()
    }


def currency_of(project: Project) -> str:
    first = project.prices.first()
    return first.currency if first else DEFAULT_CURRENCY


def connected_models(project: Project) -> set[PricedModel]:
    pairs = project.connections.values_list("name", "model")
    found = {PricedModel(*pair) for pair in pairs}
    if installed := installation_model():
        found.add(PricedModel("", installed.name))
    return found


def models_to_price(project: Project) -> list[PricedModel]:
    """Those that are connected, have used tokens, or have a price."""
    used = DailyTokens.objects.filter(project=project).values_list(
        "connection", "model"
    )
    found = {PricedModel(*pair) for pair in used.distinct()}
    return sorted(found | connected_models(project) | prices_of(project).keys())


def cost_at(price: Price, *, prompt: int, cached: int, completion: int) -> Decimal:
    """`cached` are among the `prompt` tokens."""
    cached_price = price.prompt if price.cached is None else price.cached
    total = (
        (prompt - cached) * price.prompt
        + cached * cached_price
        + completion * price.completion
    )
    return total / PER_TOKENS


@transaction.atomic
def set_price(
    actor: Actor,
    priced: PricedModel,
    *,
    prompt: Decimal,
    completion: Decimal,
    cached: Decimal | None = None,
    currency: str = DEFAULT_CURRENCY,
) -> None:
    """Sets the price of a million tokens, for past use too.

    The currency becomes that of all the project's prices.
    """
    actor.require(Permission.ADMINISTER)
    amounts = {"prompt": prompt, "cached": cached, "completion": completion}
    for name, amount in amounts.items():
        if amount is not None and not 0 <= amount <= HIGHEST:
            raise Invalid(f"A price lies between 0 and {HIGHEST:,}.", field=name)
    currency = currency.upper()
    if not re.fullmatch("[A-Z]{3}", currency):
        raise Invalid("Give a code of three letters, such as EUR.", field="currency")
    lock_owner(actor.project.pk, None)
    price, _ = actor.project.prices.update_or_create(
        connection=priced.connection, model=priced.model, defaults=amounts
    )
    actor.project.prices.update(currency=currency)
    audit.record(actor, "price.edit", f"price:{price.pk}")


@transaction.atomic
def remove_price(actor: Actor, priced: PricedModel) -> None:
    actor.require(Permission.ADMINISTER)
    price = prices_of(actor.project).get(priced)
    if price:
        audit.record(actor, "price.delete", f"price:{price.pk}")
        price.delete()
