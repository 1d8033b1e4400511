"""Splitting text into words."""

from hypothesis import given
from hypothesis import strategies as st

from memoryhub.language.words import words

ASCII = st.text(st.characters(codec="ascii") | st.sampled_from("aZ9+#_ "))


@given(ASCII)
def test_another_script_nearby_changes_no_word(text):
    assert words(f"{text} да") == [*words(text), "да"]


def test_a_languages_name_keeps_its_signs():
    assert words("C++, C# and snake_case") == ["c++", "c#", "and", "snake", "case"]
