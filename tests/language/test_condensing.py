import pytest

from memoryhub.language.en.condensing import condense_passage


@pytest.mark.parametrize(
    ("text", "condensed"),
    [
        (
            "Well, I've been at my sister's (in Zürich) for a week!",
            "Well sister Zürich week",
        ),
        ("It is what it is", "It is what it is"),
        ("it is what it is and that is that", "it is what it is and that is that"),
        ("मैं दिल्ली में रहता हूँ और मुझे चाय पसंद है", "मैं दिल्ली में रहता हूँ और मुझे चाय पसंद है"),
    ],
)
def test_condensing_drops_only_english_grammar(text, condensed):
    assert condense_passage(text) == condensed
