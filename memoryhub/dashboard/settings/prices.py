"""What each model's tokens cost, under Settings."""

from decimal import Decimal
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.core.errors import Invalid
from memoryhub.dashboard.quality.figure_words import money
from memoryhub.dashboard.quality.figures import is_up_to_date
from memoryhub.dashboard.shared.dialogs import bound, dialog, version_field
from memoryhub.dashboard.shared.screen import PageRequest, form_screen, link, screen
from memoryhub.quality import prices
from memoryhub.quality.prices import PricedModel

AMOUNTS = ("prompt", "cached", "completion")
PLACES = 6


def _amount_field(label: str, **options: Any) -> forms.DecimalField:
    return forms.DecimalField(
        label=label,
        min_value=0,
        max_value=prices.HIGHEST,
        decimal_places=PLACES,
        **options,
    )


class PriceForm(forms.Form):
    prompt = _amount_field("Input, per million tokens")
    completion = _amount_field("Output, per million tokens")
    cached = _amount_field(
        "Cached input, per million tokens",
        required=False,
        help_text="Leave it empty if the provider gives no discount.",
    )
    currency = forms.CharField(
        max_length=3,
        help_text="Such as USD or EUR. It holds for all prices, and converts nothing.",
    )
    version = version_field(required=False)


def _plain(amount: Decimal | None) -> Decimal | None:
    """Without the zeros that the database pads it with."""
    if amount is None:
        return None
    return Decimal(f"{amount.normalize():f}")


def _find(request: PageRequest) -> PricedModel:
    named = PricedModel(request.GET.get("connection", ""), request.GET.get("model", ""))
    if named not in prices.models_to_price(request.actor.project):
        raise Invalid("This project has no such model. Choose one under Prices.")
    return named


@screen(Permission.ADMINISTER)
def price_list(request: PageRequest) -> HttpResponse:
    project = request.actor.project
    # A model is listed once its first tokens are counted.
    is_up_to_date(request)
    stored = prices.prices_of(project)
    connected = prices.connected_models(project)
    rows = []
    for priced in prices.models_to_price(project):
        row: dict[str, Any] = {"priced": priced, "is_connected": priced in connected}
        if price := stored.get(priced):
            amounts = {name: getattr(price, name) for name in AMOUNTS}
            row["price"] = {
                name: money(amount, price.currency, places=PLACES)
                for name, amount in amounts.items()
                if amount is not None
            }
        rows.append(row)
    return render(request, "settings/prices.html", {"rows": rows})


@form_screen(Permission.ADMINISTER)
def edit(request: PageRequest) -> HttpResponse:
    project = request.actor.project
    priced = _find(request)
    initial: dict[str, Any] = {"currency": prices.currency_of(project)}
    if price := prices.prices_of(project).get(priced):
        initial |= {name: _plain(getattr(price, name)) for name in AMOUNTS}

    def save(data: dict[str, Any]) -> None:
        values = {name: value for name, value in data.items() if name != "version"}
        prices.set_price(request.actor, priced, **values)

    return dialog(
        request,
        f"Price of {priced.model}",
        save,
        form=bound(request, PriceForm, initial=initial),
        lead="Copy it from the provider's price list, or enter 0 for a model that is "
        "free. It applies to past weeks too.",
        button="Save",
        done="The price is saved.",
        then=link(request, "prices"),
    )


@form_screen(Permission.ADMINISTER)
def remove(request: PageRequest) -> HttpResponse:
    priced = _find(request)
    return dialog(
        request,
        f"Remove the price of {priced.model}?",
        lambda _: prices.remove_price(request.actor, priced),
        lead="Each cost that includes this model then shows as unknown.",
        button="Remove",
        done="The price is removed.",
        then=link(request, "prices"),
        danger=True,
    )
