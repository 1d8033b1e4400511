"""A prompt's items are packed into one row, which is found by what it holds."""

import random
from dataclasses import asdict

import pytest

from memoryhub.conversations import item_lists
from memoryhub.conversations.models import Context, ContextItem, ItemList
from memoryhub.conversations.models.item_links import SHOWN, Held
from memoryhub.conversations.models.spans import excerpt_at, span_of
from memoryhub.privacy import inventory
from memoryhub.text.quoting import quote

TEXTS = ["", "a", 'Zoë said "hi"\n', "北京 🐾", "\\", "user: "]


def random_item(chance, position):
    content = chance.choice(TEXTS)
    around = f"{chance.choice(TEXTS)}{quote(content)}{quote(content)}\n"
    item = ContextItem(
        position=position,
        kind=chance.choice(ContextItem.Kind.values),
        part=chance.choice([None, *ContextItem.Part.values]),
        ref=chance.choice(["", "mem_1", "an odd ref"]),
        version=chance.choice([None, 1, 70_000]),
        content=content,
        rendered=chance.choice([*TEXTS, around]),
        score=chance.choice([None, 0.0, chance.random()]),
        signals=chance.choice([{}, {"similarity": 0.25}, {"odd": chance.random()}]),
        dropped=chance.choice(["", *ContextItem.Dropped.values]),
        scrubbed=chance.random() < 0.2,
    )
    if chance.random() < 0.3:
        item.content, item.span = "", [0, chance.randrange(1, 9)]
    return item


@pytest.mark.parametrize("seed", range(30))
def test_items_read_back_as_they_were(seed):
    chance = random.Random(seed)
    positions = sorted(chance.sample(range(60), chance.randrange(50)))
    items = [random_item(chance, position) for position in positions]
    assert list(map(asdict, ItemList.of(items).items)) == list(map(asdict, items))


def test_a_summary_is_stored_once_and_uncompressed():
    summary = "They spoke of wombats."
    item = ContextItem(kind="summary", content=summary, rendered=f"{quote(summary)}\n")
    assert str(ItemList.of([item]).texts).count(summary) == 1


@pytest.mark.parametrize("excerpt", ["b 🐾", "a … d", "…c…", "d … e", "e…a"])
def test_an_excerpt_is_made_again_from_its_span(excerpt):
    text = "a b 🐾 c d … e"
    assert excerpt_at(span_of(excerpt, text), text) == excerpt


@pytest.mark.parametrize("excerpt", ["", "…", "a…z"])
def test_what_a_text_lacks_has_no_span(excerpt):
    assert span_of(excerpt, "a b") is None


@pytest.fixture
def context(api):
    api.chat("Hello")
    return Context.objects.get()


def test_a_list_is_found_by_how_it_holds_a_thing(context):
    items = [
        ContextItem(position=0, ref="relevant", part="recalled", score=0.9),
        ContextItem(position=1, ref="filling", part="further", score=0.1),
        ContextItem(position=2, ref="cut", part="recalled", dropped="budget"),
    ]
    item_lists.add(context.pk, items)
    refs = ["relevant", "filling", "cut", "absent"]
    assert {(ref, held) for ref, held, _ in item_lists.uses_of(refs, Held)} == {
        ("relevant", Held.RELEVANT),
        ("filling", Held.UNASKED),
        ("cut", Held.LEFT_OUT),
    }
    assert not item_lists.holding(["cut"], SHOWN).exists()


def test_a_receipt_counts_items_and_not_their_rows(context):
    item_lists.add(context.pk, [ContextItem(position=place) for place in range(3)])
    assert inventory.count([context.user_id])["context_items"] == 3


@pytest.mark.parametrize("user_id", ["ann", None])
def test_only_prompts_with_an_earlier_text_are_outdated(api, user_id):
    api.remember("The shop opens at nine", user_id)
    ref = api.all("memories")[0]["id"]
    replies = []
    for hour in ("ten", "nine"):
        replies.append(api.chat("When does the shop open?"))
        api.patch(f"memories/{ref}", content=f"The shop opens at {hour}")
    api.chat("When does the shop open?")
    outdated = item_lists.with_other_text(ref, "The shop opens at nine")
    assert outdated.get().context.public_id == replies[1]["context_id"]


def test_an_edit_between_its_two_reads_does_not_show(api, monkeypatch):
    api.remember("I keep a quokka")
    path = f"memories/{api.memories()[0]['id']}"
    api.chat("Which quokka do I keep?")
    read_originals = item_lists.original_texts

    def after_an_edit(refs):
        api.patch(path, content="I keep a wombat")
        return read_originals(refs)

    monkeypatch.setattr(item_lists, "original_texts", after_an_edit)
    items = item_lists.items_of(Context.objects.get().pk)
    assert [item.content for item in items] == ["I keep a quokka"]
