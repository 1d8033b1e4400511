from decimal import Decimal

import pytest

from memoryhub.accounts.reserved_ids import reserved_id
from memoryhub.agents.connections import delete_connection, save_connection
from memoryhub.conversations.models import ModelUsage, Session
from memoryhub.core.errors import Invalid
from memoryhub.pipeline.jobs import summarize
from memoryhub.quality.prices import PricedModel, remove_price, set_price
from tests.figures import figures, only_figures, talk
from tests.model_server import Answer

SCRIPTED = PricedModel("", "scripted")
MILLION = {"prompt_tokens": 1_000_000, "completion_tokens": 500_000}


def price(actor, priced=SCRIPTED, prompt="2", completion="10", **more):
    set_price(
        actor, priced, prompt=Decimal(prompt), completion=Decimal(completion), **more
    )


@pytest.fixture
def costly_reply(api, model):
    model.will(Answer(usage=MILLION))
    api.chat("Hello")


def test_a_model_without_a_price_has_an_unknown_cost(api, costly_reply):
    result = only_figures(api)
    assert (result["prompt_tokens"], result["cost"]) == (1_000_000, None)


def test_a_price_applies_to_tokens_that_were_used_before_it(api, actor, costly_reply):
    figures(api)
    price(actor)
    assert only_figures(api)["cost"] == 7


def test_a_free_model_costs_zero(api, actor, costly_reply):
    price(actor, prompt="0", completion="0")
    assert only_figures(api)["cost"] == 0


def test_a_removed_price_is_unknown_again(api, actor, costly_reply):
    price(actor)
    remove_price(actor, SCRIPTED)
    assert only_figures(api)["cost"] is None


def test_conversations_without_a_model_cost_nothing(api):
    talk(api, "s")
    assert only_figures(api)["cost"] == 0


def test_one_unpriced_model_makes_the_whole_unknown(api, actor, model, costly_reply):
    price(actor)
    save_connection(actor, name="big", base_url=model.url, model="x", is_default=True)
    api.chat("Hello")
    assert only_figures(api)["cost"] is None


def test_a_price_outlives_its_connection(api, actor, model_server):
    big = save_connection(
        actor, name="big", base_url=model_server.url, model="x", is_default=True
    )
    price(actor, PricedModel("big", "x"))
    model_server.will(Answer(usage=MILLION))
    api.chat("Hello")
    delete_connection(actor, big)
    assert only_figures(api)["cost"] == 7


def test_cached_tokens_have_their_own_price(api, actor, model):
    cached = {"prompt_tokens_details": {"cached_tokens": 500_000}}
    model.will(Answer(usage=MILLION | cached))
    api.chat("Hello")
    price(actor, cached=Decimal(1))
    assert only_figures(api)["cost"] == 6.5


def test_extraction_and_summaries_count_beside_chat(api, model):
    api.patch("agents/assistant", summarize=True, max_messages=2)
    for said in ("I keep bees", "I live in Oslo", "I drive a van"):
        api.chat(said, session_id="s", wait=True)
    summarize(Session.objects.get().pk)
    used = ModelUsage.objects.all()
    assert {one.purpose for one in used} == {"chat", "extraction", "summary"}
    assert only_figures(api)["prompt_tokens"] == sum(one.prompt_tokens for one in used)


def test_tokens_count_under_the_version_that_used_them(api, model):
    api.chat("Hello", session_id="s")
    api.patch("agents/assistant", instructions="Be brief.")
    api.chat("Thank you", session_id="s")
    found = figures(api, "by=version")
    assert [one["conversations"] for one in found] == [0, 1]
    assert [one["prompt_tokens"] for one in found] == [11, 11]


def test_an_agent_with_memory_off_has_tokens_but_no_conversations(api, model):
    api.patch("agents/assistant", memory=False)
    api.chat("Hello")
    result = only_figures(api)
    assert (result["conversations"], result["prompt_tokens"]) == (0, 11)


@pytest.mark.parametrize("memory", [True, False])
def test_a_test_users_tokens_do_not_count(api, model, memory):
    api.patch("agents/assistant", memory=memory)
    api.chat("Hello", reserved_id("tester"))
    assert figures(api) == []


def test_all_prices_have_one_currency(api, actor, costly_reply):
    price(actor)
    price(actor, PricedModel("other", "x"), currency="eur")
    assert only_figures(api)["currency"] == "EUR"


def test_a_negative_price_is_refused(actor):
    with pytest.raises(Invalid, match="between 0 and"):
        price(actor, prompt="-1")
