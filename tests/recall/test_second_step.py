import pytest

from memoryhub.language.registry import current_language
from tests.clients import user

NAMING = "My landlord is Tom Berg"
NUMBER = "Tom Berg can be reached on 0113 496 0000"
OTHER = "Priya can be reached on 0113 496 0999"


def roles(text):
    found = current_language().search.names_in(text)
    return {name.words: name.role for name in found}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (NAMING, "Tom Berg"),
        ("Tom is my landlord", "Tom"),
        ("My landlord's name is Mr. Okafor", "Okafor"),
        ("I spoke to my landlord, Émile, about the rent", "Émile"),
        ("Our new landlord Sean O'Brien is strict", "Sean O'Brien"),
        ("Who is your landlord? Tom", "Tom"),
        ("Landlord: Tom Berg", "Tom Berg"),
        ("my landlord is called dave", "dave"),
        ("my landlord is dave btw", "dave"),
    ],
)
def test_a_name_is_read_with_its_role(text, name):
    assert "landlord" in roles(text)[name]


@pytest.mark.parametrize(
    "text",
    ["My name is Alice", "my landlord is awful", "My landlord is away on Monday"],
)
def test_there_is_no_name_to_follow(text):
    assert roles(text) == {}


def store(api, kind, text):
    if kind == "memory":
        api.remember(text)
    else:
        api.append(text[:8], user(text), learn=False)


@pytest.mark.parametrize("first", ["memory", "message"])
@pytest.mark.parametrize("second", ["memory", "message"])
def test_search_goes_on_through_a_name(api, first, second):
    store(api, first, NAMING)
    store(api, second, NUMBER)
    store(api, second, OTHER)
    assert api.search("Ring my landlord") == [NAMING, NUMBER]


def test_a_prompt_goes_on_through_a_name(api):
    for text in (NAMING, NUMBER, OTHER):
        api.remember(text)
    context = api.post("context", query="Ring my landlord", user_id="ann")
    assert [item["content"] for item in context["recalled"]] == [NAMING, NUMBER]


def test_a_muted_fact_leads_nowhere(api):
    api.patch(f"memories/{api.remember(NAMING)['id']}", status="muted")
    api.remember(NUMBER)
    assert api.search("Ring my landlord") == []


def test_a_place_in_passing_makes_nothing_relevant(api):
    api.remember("I live in Oslo")
    api.remember("The opera of Oslo was designed by Snøhetta")
    assert api.search("Where do I live?") == ["I live in Oslo"]
