"""Puts figures, and what they show, into plain words."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from memoryhub.quality.comparing import Comparison, Shift, Verdict
from memoryhub.quality.rates import Rate
from memoryhub.quality.report import Scope
from memoryhub.signals.models import Signal

LABELS = {
    "conversations": "Conversations",
    "rated_good": "Rated good",
    "rated_bad": "Rated bad",
    "passed": "Pass rate",
    "with_signals": "Any signal",
    **dict(Signal.Name.choices),
    "no_reply": "Failed replies",
}
SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}


@dataclass(frozen=True)
class Finding:
    badge: str
    # The class that colours the badge.
    tone: str
    headline: str


FINDINGS = {
    Verdict.WORSE: Finding("Worse", "bad", "{new} is doing worse than {old}"),
    Verdict.BETTER: Finding("Better", "good", "{new} is doing better than {old}"),
    Verdict.MIXED: Finding(
        "Mixed", "warn", "{new} is better than {old} in some ways, and worse in others"
    ),
    Verdict.NO_CLEAR_DIFFERENCE: Finding(
        "No clear difference", "", "{new} is not clearly better or worse than {old}"
    ),
    Verdict.TOO_FEW: Finding(
        "Too few to tell",
        "",
        "There are too few conversations to set {new} beside {old}",
    ),
}


def percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    if 0 < share < 0.0995 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def interval(rate: Rate) -> str:
    low, high = rate.interval
    return f"{percent(low).removesuffix('%')}–{percent(high)}"


def money(amount: Decimal | float, currency: str, *, places: int = 2) -> str:
    """A small amount gets the digits that it needs, so that it never reads as free."""
    while amount and places < 8 and amount * 10**places < 10:
        places += 1
    number = f"{amount:,.{places}f}"
    whole, _, fraction = number.partition(".")
    if round(amount, places) == amount:
        number = f"{whole}.{fraction.rstrip('0'):0<2}"
    if currency in SYMBOLS:
        return f"{SYMBOLS[currency]}{number}"
    return f"{number} {currency}"


def compact(number: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:.0f}"


def span(first: date, last: date) -> str:
    if first == last:
        return f"{last:%-d %b %Y}"
    if first.year != last.year and (last - first).days > 31:
        return f"{first:%-d %b %Y} – {last:%-d %b %Y}"
    if (first.year, first.month) != (last.year, last.month):
        return f"{first:%-d %b} – {last:%-d %b %Y}"
    return f"{first.day}–{last:%-d %b %Y}"


def period_of(scope: Scope) -> str:
    if scope.since and scope.until:
        return span(scope.since, scope.until)
    if scope.since:
        return f"Since {scope.since:%-d %b %Y}"
    if scope.until:
        return f"Until {scope.until:%-d %b %Y}"
    return "All time"


def headline(comparison: Comparison) -> str:
    after, before = comparison.after.scope, comparison.before.scope
    sentence = FINDINGS[comparison.verdict].headline.format(
        new=f"version {after.version} of {after.agent}", old=f"version {before.version}"
    )
    return sentence[0].upper() + sentence[1:]


def _counted(rate: Rate) -> str:
    return f"{percent(rate.share)} ({rate.count:,} of {rate.total:,})"


def movement(shift: Shift) -> str:
    verb = "rose" if shift.after.share > shift.before.share else "fell"
    return f"{verb} from {_counted(shift.before)} to {_counted(shift.after)}"
