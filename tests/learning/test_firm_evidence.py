"""A fact is replaced only by words that nothing confines, frames or takes back."""

import pytest

from tests.clients import user

HEDGED = {
    "confined": ("I take insulin", "I don't take insulin when I fast"),
    "this time": ("I take insulin", "I haven't taken my insulin"),
    "this one": ("I love coffee", "I don't like the coffee"),
    "in part": ("I'm vegetarian", "I'm not a strict vegetarian"),
    "another one": ("I have a dog", "my other dog died last year"),
    "words left over": ("My name is Owen", "my name is Pixel on Discord"),
    "a narrowed state": ("I'm married", "I got divorced from my first wife"),
    "a part moved": ("We use AWS", "we moved our blog to Azure"),
    "an errand": ("I work at Philips", "I left Philips to get lunch"),
    "a group": ("I work at Philips", "my team got laid off"),
    "framed": ("I live in Hull", "On paper, I live in York"),
    "reported": ("I live in Hull", "everyone thinks I live in York"),
    "undone": ("We use Jira", "we switched to Linear and switched back"),
    "put aside": ("I work at Siemens", "Forget about my job for now"),
    "staged": ("I live in Hull", "Imagine this. I live in Tokyo."),
    "ironic": ("I'm a nurse", "Great, so I'm a plumber now"),
    "a flat battery": ("I have an iPhone", "my iPhone died"),
    "its owner": ("I have a dog", "my dog's vet passed away"),
    "a figure of speech": ("I have a wife", "my wife died of embarrassment"),
    "for a time": ("I drink coffee", "I quit coffee for two days"),
    "no partner": ("I'm married", "my best friend and I broke up"),
    "left unsaid": ("I'm diabetic", "I never told you I'm diabetic"),
    "a disowned denial": ("I'm vegan", "I never said I wasn't vegan"),
    "taken back": ("I live in Hull", "I live in York. Just kidding"),
}
FIRM = {
    "a motive": ("I live in Ghent", "we moved to Madrid for my wife's job"),
    "dated": ("I live in Ghent", "In March I moved to Berlin with my partner"),
    "an occasion": ("I drink coffee", "I quit coffee when I got pregnant"),
    "a pronoun": ("I have a car", "my car kept breaking down so I sold it"),
    "forced": ("I have a van", "had to sell the van"),
    "an idiom": ("I work at Siemens", "I jumped ship to Bosch"),
    "disowned": ("I'm vegan", "I never said I was vegan"),
    "a typo": ("I live in Nantes", "i moevd to Lyon last month"),
    "a reason after it": ("I play tennis", "dont play tennis anymore, bad knee"),
    "a long lapse": ("I smoke", "I haven't smoked in six months"),
    "a passive": ("I have a motorbike", "the motorbike's been sold"),
    "marked in its opening": ("I'm a nurse", "Actually, I'm a midwife"),
    "by a doctor": ("I take metformin", "my doctor took me off metformin"),
}


def tell(api, *said):
    api.append("s1", *map(user, said), user_id="ann")


@pytest.mark.parametrize(("earlier", "later"), HEDGED.values(), ids=HEDGED)
def test_a_hedged_statement_leaves_the_fact(api, earlier, later):
    tell(api, earlier, later)
    assert earlier in api.facts("ann")


@pytest.mark.parametrize(("earlier", "later"), FIRM.values(), ids=FIRM)
def test_a_firm_statement_replaces_the_fact(api, earlier, later):
    tell(api, earlier, later)
    assert api.facts("ann", "superseded") == [earlier]


@pytest.mark.parametrize(
    "later", ["I live in York. Just kidding", "I don't live there anymore"]
)
def test_staff_are_asked_about_a_statement_that_may_replace_a_fact(api, later):
    tell(api, "I live in Hull", later)
    newer, older = api.get("memories?user_id=ann")["results"]
    assert newer["conflicts_with"] == older["id"]


@pytest.mark.parametrize(
    "opening", ["I told you", "I already told you", "Like I said,"]
)
def test_a_fact_that_is_repeated_in_a_complaint_stays_one_memory(api, opening):
    tell(api, "I'm vegetarian", f"{opening} I'm vegetarian!")
    assert api.facts("ann", "all") == ["I'm vegetarian"]


def test_the_id_under_which_a_user_is_stored_is_no_memory(api):
    said = ["My user ID is ann_4471", "my customer number is 88213"]
    api.append("s1", *map(user, said), user_id="ann_4471")
    assert api.facts("ann_4471", "all") == said[1:]
