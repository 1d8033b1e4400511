"""Whichever way a long list is searched, its pages and totals are those of a scan."""

import random

import pytest

from memoryhub.conversations.lookup import messages_saying, said_in_session
from memoryhub.conversations.models import Message, Session
from memoryhub.core.querying import keys, narrowing, text_index
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.core.querying.paging import paginate
from tests.clients import user

TEXTS = ["kettle", "piano", "harp", "kettle piano", "zeppelin"]


@pytest.fixture
def said(api):
    """Most messages have a kettle, some a piano, and only the oldest a harp."""
    chance = random.Random(1)
    for number in range(12):
        words = ["kettle", "kettle", "kettle piano", "piano then kettle", "tent"]
        texts = chance.choices(words, k=4) if number > 1 else ["harp", "harp too"]
        # Every third conversation ends at the same moment.
        moment = f"2024-05-0{1 + number % 3}T10:00:00Z"
        messages = [user(text, created_at=moment) for text in texts]
        api.append(f"s{number}", *messages, wait=False, learn=False)


@pytest.fixture(params=[(1, 3, 1), (2, 500, 1), (2, 3, 99), (500, 500, 99)])
def thresholds(request, monkeypatch):
    few, many, evidence = request.param
    monkeypatch.setattr(narrowing, "FEW", few)
    monkeypatch.setattr(narrowing, "PROBE", 4)
    monkeypatch.setattr(keys, "MANY", many)
    monkeypatch.setattr(text_index, "EVIDENCE", evidence)
    monkeypatch.setattr(text_index, "SCANNED_ROWS", 10)


def _every_page(found, order):
    rows, cursor = [], None
    while True:
        page = paginate(found.for_page(order, cursor, 3), order, cursor, 3)
        rows += page.rows
        cursor = page.next_cursor
        if cursor is None:
            return rows


def _holds(message, parts):
    return all(part in message.spoken for part in parts)


def test_a_search_gives_the_messages_that_a_scan_would(actor, said, thresholds):
    newest_first = list(Message.objects.order_by("-id"))
    for text in TEXTS:
        for as_phrase, parts in ((True, [text]), (False, text.split())):
            found = messages_saying(actor, text, as_phrase=as_phrase)
            expected = [one for one in newest_first if _holds(one, parts)]
            assert _every_page(found, ["-id"]) == expected, text


def test_a_filter_gives_the_conversations_that_a_scan_would(said, thresholds):
    order = ["-last_message_at", "-id"]
    # One is hidden, so that not every candidate passes.
    visible = Session.objects.exclude(external_id="s7")
    for text in TEXTS:
        expected = [
            session
            for session in visible.order_by(*order)
            if any(_holds(one, text.split()) for one in session.messages.all())
        ]
        found = Narrowed(visible, [said_in_session(text)])
        assert _every_page(found, order) == expected, text
        for most in (1, 4, 9, 20):
            assert found.count_up_to(most) == min(len(expected), most + 1), text
