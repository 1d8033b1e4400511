"""What people tell of themselves beside a request is kept, and musings aren't."""

import pytest

from tests.clients import user


def learned_from(api, text):
    api.append("s1", user(text), user_id="ann")
    return api.facts("ann", "all")


def test_what_a_question_recounts_is_kept_with_its_subject(api):
    said = "Could you recommend a book like Piranesi, which I finished in three days?"
    assert learned_from(api, said) == ["Piranesi, which I finished in three days"]


def test_a_detail_of_the_past_is_kept_from_a_long_message(api):
    said = (
        "I'd like to sell some things online, and could do with some advice. "
        "The lamp alone was appraised at $450, so I want to price carefully."
    )
    assert any("$450" in fact for fact in learned_from(api, said))


def test_a_musing_without_a_detail_is_not_kept(api):
    said = "I'm thinking of getting a pet camera that can dispense treats"
    assert learned_from(api, said) == []


@pytest.mark.parametrize("marker", ["###FINISHED###", "Thanks! <<END OF CALL>>"])
def test_a_marker_from_a_program_is_not_kept(api, marker):
    assert learned_from(api, marker) == []
