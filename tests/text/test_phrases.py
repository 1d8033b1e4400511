import json

import pytest

from memoryhub.text.masking import by_phrases

CARD_FORMS = [
    "4111111111111111",
    "4111 1111 1111 1111",
    "4111-1111-1111-1111",
    "4111.1111.1111.1111",
    "４１１１\u00a0１１１１\n１１１１  １１１１",
]
BRITISH_FORMS = ["+44 7700 900123", "07700900123", "0044 (0)7700-900-123"]
AMERICAN_FORMS = ["(415) 555-0199", "4155550199", "+1 415.555.0199", "1-415-555-0199"]
ORDER_FORMS = ["88213456", "8821-3456", "88 21 34 56"]


@pytest.mark.parametrize(
    "forms", [CARD_FORMS, BRITISH_FORMS, AMERICAN_FORMS, ORDER_FORMS]
)
def test_a_long_number_goes_in_every_form_whichever_is_typed(forms):
    text = " or ".join(forms)
    for typed in forms:
        assert by_phrases([typed])(text) == " or ".join(["[redacted]"] * len(forms))


def test_a_card_goes_from_beside_its_expiry_date():
    redact = by_phrases(["4111111111111111"])
    assert redact("4111 1111 1111 1111 1227") == "[redacted] 1227"


def test_a_card_inside_the_phrase_goes_wherever_it_stands():
    redact = by_phrases(["My card is 4111 1111 1111 1111"])
    assert redact("Charged 4111111111111111.") == "Charged [redacted]."


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("4111 1111 1111 1111", "941111111111111117"),
        ("415-555-0199", "74155550199"),
        ("88213456", "1000-8821-3456-7777"),
        ("88213", "1882134"),
        ("14 Mill Lane", "114 Mill Lane"),
    ],
)
def test_a_longer_number_stays_whole(typed, text):
    assert by_phrases([typed])(text) == text


def test_redacted_json_is_still_json():
    text = json.dumps({"card": 4111111111111111, "note": CARD_FORMS[-1]})
    redacted = json.loads(by_phrases([CARD_FORMS[1]])(text))
    assert redacted == {"card": "[redacted]", "note": "[redacted]"}


def test_a_phrase_may_hold_a_marker():
    redact = by_phrases(["it is [secret]"])
    assert redact("it is [secret], it is [card number]") == (
        "[redacted], it is [card number]"
    )


def test_a_marker_stays_whole():
    assert by_phrases(["act", "card"])("[redacted] [card number]") == (
        "[redacted] [card number]"
    )
