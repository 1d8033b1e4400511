import pytest

from memoryhub.language.asking import Grievance
from memoryhub.language.registry import current_language
from memoryhub.text.sentences import sentences


@pytest.mark.parametrize(
    ("complaint", "expected"),
    [
        ("I already told you!", Grievance()),
        ("How many times do I have to repeat myself?", Grievance()),
        ("I told you twice that I'm vegan.", Grievance(stated=("I'm vegan",))),
        ("I'm vegan, like I said", Grievance(stated=("I'm vegan",))),
        ("As I said last week, no dairy", Grievance(stated=("no dairy",))),
        ("You forgot my address again", Grievance(named=("my address",))),
        ("I gave you the gate code last week!", Grievance(named=("the gate code",))),
        ("I said my dog died last week", Grievance(stated=("my dog died last week",))),
        ("I told you about my knee", Grievance(named=("my knee",))),
        ("I never said I was vegan", Grievance(denied=("I was vegan",), disputes=True)),
        (
            "My name is Ann, not Anna",
            Grievance(stated=("My name is Ann",), denied=("Anna",), disputes=True),
        ),
    ],
)
def test_the_complaining_is_taken_off(complaint, expected):
    assert current_language().search.grievance_in(sentences(complaint)) == expected


def test_the_agents_question_is_turned_round():
    turned = current_language().search.as_asked_by_user
    assert turned("Where do you live?") == "Where do I live?"
    assert turned("Could you tell me your size?") == "my size?"
