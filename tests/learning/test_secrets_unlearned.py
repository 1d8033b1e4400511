import pytest

from memoryhub.learning.builtin import extract

CARDS = [
    "Remember my card is 4111 1111 1111 1111 12/27",
    "Remember my card is 4111\n1111\n1111\n1111",
    "Remember this:\n4111 1111\n1111 1111",
    "My card is 4111 - 1111 - 1111 - 1111",
    "Remember my card is 4111. 1111. 1111. 1111.",
    "I always pay with Visa-4111111111111111",
]


@pytest.mark.parametrize("said", CARDS)
def test_no_piece_of_a_card_leaves_the_extractor(said):
    assert "111" not in str(extract(said))


@pytest.mark.parametrize("said", [*CARDS, "Remember my password:\nhunter2"])
def test_what_gave_a_card_or_a_secret_is_no_fact(said):
    assert all(candidate.reason for candidate in extract(said))


def test_a_fact_beside_a_card_is_still_learned():
    found = extract("My card is 4111 1111 1111 1111 and I live in Leeds")
    assert [one.text for one in found if not one.reason] == ["I live in Leeds"]


def test_a_card_is_not_quoted_back(api):
    api.chat("My card is 4111\n1111\n1111\n1111 12/27", session_id="s")
    for session_id in ("s", "new"):
        assert "111" not in api.chat("What is my card?", session_id=session_id)["reply"]
