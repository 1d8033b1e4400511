import pytest

from memoryhub.conversations.models import Passage
from tests.clients import user

TERMS = "00000000 ffffffff 7fffffff 80000000 00000004"


@pytest.fixture
def passages(api):
    api.append("s", user("Hello"), learn=False)
    return Passage.objects.all()


@pytest.mark.parametrize("terms", ["", "00000001", TERMS])
def test_terms_read_back_as_they_were(passages, terms):
    passages.update(terms=terms)
    assert passages.get(terms=terms).terms == terms


@pytest.mark.parametrize(
    ("phrase", "is_held"),
    [
        ("", True),
        ("80000000", True),
        ("ffffffff 7fffffff 80000000", True),
        ("00000005", False),
        ("7fffffff ffffffff", False),
        ("00000000 7fffffff", False),
    ],
)
def test_a_phrase_is_held_if_its_codes_stand_side_by_side(passages, phrase, is_held):
    passages.update(terms=TERMS)
    assert passages.filter(terms__contains=phrase).exists() == is_held
