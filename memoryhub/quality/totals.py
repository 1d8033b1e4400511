"""Gathers what a batch adds to the daily totals, and writes it."""

from collections import Counter, defaultdict
from datetime import date
from typing import Any, NamedTuple

from django.db.models import F

from memoryhub.conversations.models import ModelUsage
from memoryhub.providers.chat.usage import is_count
from memoryhub.quality import days
from memoryhub.quality.marks import Marks, figures_of
from memoryhub.quality.models import DailyCounts, DailyTokens, Share


class CountsKey(NamedTuple):
    project_id: int
    day: date
    agent: str
    version: int
    is_deleted: bool


class TokensKey(NamedTuple):
    project_id: int
    day: date
    agent: str
    version: int
    purpose: str
    connection: str
    model: str


def _cached_tokens(usage: ModelUsage) -> int:
    """In OpenAI's form, or else in DeepSeek's. An import may have stored anything."""
    details = usage.details if isinstance(usage.details, dict) else {}
    of_prompt = details.get("prompt_tokens_details")
    cached: Any = details.get("prompt_cache_hit_tokens")
    if isinstance(of_prompt, dict):
        cached = of_prompt.get("cached_tokens", cached)
    if not is_count(cached):
        return 0
    return min(cached, usage.prompt_tokens)


def _write(model: Any, key: CountsKey | TokensKey, amounts: Counter[str]) -> None:
    changed = {name: amount for name, amount in amounts.items() if amount}
    if not changed:
        return
    sums = {name: F(name) + amount for name, amount in changed.items()}
    if not model.objects.filter(**key._asdict()).update(**sums):
        model.objects.create(week=days.monday_of(key.day), **key._asdict(), **changed)


class Additions:
    """Only for one who holds the lock of `counting`."""

    def __init__(self) -> None:
        self._counts: dict[CountsKey, Counter[str]] = defaultdict(Counter)
        self._tokens: dict[TokensKey, Counter[str]] = defaultdict(Counter)

    def add(self, share: Share, times: int = 1) -> None:
        counted = figures_of(Marks(share.marks | share.lost_marks))
        listed: frozenset[str] = frozenset()
        if share.deleted_at_seq is None:
            listed = figures_of(Marks(share.marks))
        place = (share.project_id, share.day, share.agent, share.version)
        for is_deleted, names in ((False, listed), (True, counted - listed)):
            for name in names:
                self._counts[CountsKey(*place, is_deleted)][name] += times

    def take_back(self, share: Share) -> None:
        self.add(share, -1)

    def add_usage(self, usage: ModelUsage) -> None:
        key = TokensKey(
            usage.project_id,
            days.day_of(usage.created_at),
            usage.agent_version.agent.name,
            usage.agent_version.number,
            usage.purpose,
            usage.connection,
            usage.model,
        )
        self._tokens[key].update(
            prompt_tokens=usage.prompt_tokens,
            cached_tokens=_cached_tokens(usage),
            completion_tokens=usage.completion_tokens,
        )

    def save(self) -> None:
        for counts_key, amounts in self._counts.items():
            _write(DailyCounts, counts_key, amounts)
        for tokens_key, amounts in self._tokens.items():
            _write(DailyTokens, tokens_key, amounts)
