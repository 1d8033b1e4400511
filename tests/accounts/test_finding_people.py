import re
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from memoryhub.accounts.users import (
    ensure_user,
    save_user,
    users_called,
    users_like,
    users_meant,
)
from memoryhub.text.spellings import any_spelling
from tests.clients import user

PASTED = [
    "José Núñez <jose@example.com>",
    '"Núñez, José" <JOSE@example.com>',
    "Pepe <jose@example.com>;",
    "<jose@example.com>",
    "'jose@example.com'",
    "Pepe (jose@example.com)",
    "From: Pepe [mailto:jose@example.com]",
    "mailto:jose@example.com",
    "MAILTO:jose%40example.com?subject=Hello&cc=ann@example.com",
    "Pepe <jose@example.com<mailto:jose@example.com>>",
    "[jose@example.com](mailto:jose@example.com)",
    "E-mail:jose@example.com.",
    "\u202ajose@example.com\u200b",
]


@pytest.fixture
def jose(actor):
    save_user(actor, "u-2", name="Ann Lee", email="ann@example.com")
    # Created first, so that the audit log has an edit of his profile.
    ensure_user(actor, "u-1")
    person, _ = save_user(actor, "u-1", name="José Núñez", email="jose@example.com")
    return person


@pytest.fixture
def joses_ticket(api, jose):
    api.append("ticket-1", user("I keep a quokka"), user_id="u-1")


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("José Núñez", "jose nunez"),
        ("José Núñez", "NÚÑEZ, JOSÉ"),
        ("José María Núñez", "jose nun"),
        (unicodedata.normalize("NFD", "José Núñez"), "josé núñez"),
        ("Jose Nunez", "José Núñez"),
        ("Søren Kjær", "soren kjaer"),
        ("Łukasz Weiß", "lukasz weiss"),
        ("Nguyễn Đức", "nguyen duc"),
        ("İpek Işık", "ipek isik"),
        ("Ольга Ёлкина", "ольга елкина"),
        ("Νίκος", "ΝΙΚΟΣ"),
        ("Seán O’Brien", "sean o'brien"),
        ("Ana García López", "garcia-lopez"),
        ("山田太郎", "山田"),
        ("ﾔﾏﾀﾞ ﾀﾛｳ", "ﾔﾏﾀﾞ"),
        ("김민수", "민수"),
    ],
)
def test_a_name_is_found_however_it_is_spelt(actor, name, typed):
    save_user(actor, "u-2", name="Ann Lee")
    person, _ = save_user(actor, "u-1", name=name)

    assert list(users_like(actor, typed)) == [person]


# Short, since each letter takes a millisecond to compile. A pattern is built from
# pieces of one or two characters, so three cover the joins.
@given(st.text(max_size=3))
@example("  Søren  O’Brien-Weiß, ﾔﾏﾀﾞ (Νίκος)\n")
def test_a_name_matches_its_own_pattern(name):
    assert re.fullmatch(any_spelling(name), name)


@pytest.mark.parametrize(
    "typed",
    [
        ".*",
        "%",
        "_",
        "[",
        "\\",
        "(?",
        "a{99}",
        "<>",
        pytest.param("é" * 699, id="the largest pattern", marks=pytest.mark.slow),
        pytest.param("a@b.c " * 1000, id="too long to search for"),
    ],
)
def test_what_is_typed_is_only_text(actor, jose, typed):
    assert list(users_like(actor, typed)) == []
    assert list(users_meant(actor, typed)) == []


@pytest.mark.parametrize("text", PASTED)
def test_a_pasted_address_finds_its_owner(actor, jose, text):
    assert list(users_called(actor, text)) == [jose]
    assert list(users_like(actor, text)) == [jose]


def test_a_pasted_address_finds_the_user_whose_id_it_is(actor):
    ann = ensure_user(actor, "ann@example.com")

    assert list(users_called(actor, "Ann <Ann@example.com>")) == [ann]


def test_an_id_that_holds_an_address_means_nobody_else(actor, jose):
    other = ensure_user(actor, "Pepe <jose@example.com>")

    assert list(users_called(actor, other.external_id)) == [other]
    assert list(users_called(actor, "shop:jose@example.com")) == []


@pytest.mark.parametrize("text", ["jose nunez", "Pepe <jose@example.com>"])
@pytest.mark.parametrize(
    ("screen", "field", "expected"),
    [
        ("search", "q", "u-1"),
        ("users", "text", "u-1"),
        ("conversations", "user", "quokka"),
        ("memories", "user", "quokka"),
        ("audit", "user", "Edited user"),
    ],
)
def test_every_box_finds_the_person(
    joses_ticket, signed_in, text, screen, field, expected
):
    page = signed_in("admin").get(f"/p/default/{screen}", {field: text}, follow=True)

    assert expected in page.text
    assert "Ann Lee" not in page.text


def test_a_filter_does_not_take_part_of_a_name(actor, jose):
    assert list(users_meant(actor, "jose")) == []


def test_a_filter_prefers_an_id_to_a_name(actor, jose):
    save_user(actor, "u-3", name="u-1")

    assert list(users_meant(actor, "u-1")) == [jose]


def test_a_filter_takes_a_test_users_name_only_when_asked_to(actor):
    alice = ensure_user(actor, "alice", is_test=True)

    assert list(users_meant(actor, "alice")) == []
    assert list(users_meant(actor, "alice", with_tests=True)) == [alice]


def test_a_quotation_with_an_address_in_it_finds_the_message(api, jose, signed_in):
    api.append("ticket-2", user("Please copy jose@example.com in"), user_id="u-2")

    page = signed_in("support").get("/p/default/search?q=copy jose@example.com in")

    assert "Please copy" in page.text
