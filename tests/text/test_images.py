"""Image parts, their references, and what they cost."""

import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.conversations.image_room import LEFT_OUT, with_fitting_images
from memoryhub.conversations.window import Turn, turn_tokens
from memoryhub.core import limits
from memoryhub.text import images, masking
from memoryhub.text.tokens import IMAGE_TOKENS, LOW_DETAIL_TOKENS, message_tokens
from tests.clients import assistant
from tests.photos import FORMS, PIXEL, anthropic_image, image_url, photo, showing

every_form = pytest.mark.parametrize("form", FORMS)
KEYS = st.sampled_from(["type", "image_url", "url", "source", "data", "content"])
WORDS = st.sampled_from(["image", "image_url", "data:image/png;base64,AA\nA", "é", ""])
ODD_JSON = st.recursive(
    WORDS | st.none() | st.builds(image_url, st.binary(max_size=9)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=10,
)


def only_image(value):
    (image,) = images.images_in(value)
    return image


@settings(max_examples=60)
@given(ODD_JSON)
def test_any_json_comes_back_from_its_references(value):
    assert images.with_data(*images.with_references(value)) == value


@every_form
def test_a_reference_is_short_and_knows_the_size_and_the_format(form):
    stored, _ = images.with_references(form(photo(10_001)))
    assert len(json.dumps(stored)) < 250
    assert (only_image(stored).size, only_image(stored).format) == (10_001, "jpeg")


def test_one_image_has_one_digest_in_every_form():
    _, data_by_digest = images.with_references([form(photo()) for form in FORMS])
    assert len(data_by_digest) == 1


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (PIXEL, "png"),
        (b"GIF89a", "gif"),
        (b"RIFF\n\0\0\0WEBPVP8 ", "webp"),
        (b"<svg onload='alert(1)'/>", ""),
        (b"<html><script>alert(1)</script>", ""),
    ],
)
def test_the_bytes_decide_the_format(data, expected):
    assert only_image(image_url(data, "image/png")).format == expected


def test_base64_in_the_other_alphabet_and_unpadded_is_read():
    text = base64.urlsafe_b64encode(photo(1000)).decode().rstrip("=")
    assert images.decoded(text) == photo(1000)


@every_form
@pytest.mark.parametrize("size", [100, 100_000])
def test_an_image_costs_the_same_at_any_size(form, size):
    added = message_tokens(showing(form(photo(size)))) - message_tokens(showing())
    assert added == IMAGE_TOKENS


def test_a_remote_image_in_low_detail_costs_less():
    url = {"url": "https://example.com/a.png", "detail": "low"}
    message = showing({"type": "image_url", "image_url": url})
    assert message_tokens(message) - message_tokens(showing()) == LOW_DETAIL_TOKENS


@every_form
def test_no_rewrite_changes_a_reference(form):
    stored, _ = images.with_references(showing(form(photo())))
    digest = only_image(stored).digest
    rewrite = masking.by_phrases(["image", "jpeg", "source", "data", "3000", digest])
    assert masking.rewrite_json(stored, rewrite, is_message=True) == stored


def test_a_note_beside_an_image_is_still_masked():
    part = anthropic_image(photo()) | {"title": "From ann@example.com"}
    rewrite = masking.by_rules(["emails"])
    masked = masking.rewrite_json(showing(part), rewrite, is_message=True)
    assert masked["content"][1] == part | {"title": "From [e-mail address]"}


def album(count, size=100):
    """Questions with a photo each, and the replies between them."""
    said = []
    for seed in range(count):
        said += [showing(image_url(photo(size, seed))), assistant("A bee.")]
    return [Turn(seq, message) for seq, message in enumerate(said[:-1], 1)]


def seqs_with_images(turns):
    return [turn.seq for turn in turns if images.image_bytes(turn.message)]


def test_the_oldest_images_become_notes_first():
    fitted = with_fitting_images(album(4), 2 * IMAGE_TOKENS + 200)
    assert seqs_with_images(fitted) == [5, 7]
    assert fitted[0].message == showing(images.note(LEFT_OUT))
    assert turn_tokens(fitted) <= 2 * IMAGE_TOKENS + 200


def test_the_newest_question_keeps_its_image_under_any_budget():
    assert seqs_with_images(with_fitting_images(album(2), 1)) == [3]


def test_a_prompt_holds_no_more_bytes_of_images_than_a_request_may(monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_BYTES", 250)
    assert seqs_with_images(with_fitting_images(album(4), 100_000)) == [5, 7]
