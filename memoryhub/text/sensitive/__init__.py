"""Finds card numbers, secrets, e-mail addresses and phone numbers in text.

Each finder takes the `plain_view` of a text, and returns spans that fit the text too.
"""

from memoryhub.language.view import CARD, SECRET, plain_view
from memoryhub.text.sensitive.cards import card_spans
from memoryhub.text.sensitive.secrets import may_give_secret, secret_spans


def holds_secret(text: str) -> bool:
    """Whether the text holds a card number or a secret, or the marker left by one.

    Such text never becomes a memory. Refusing destroys nothing, so this also counts
    values that masking is too unsure of.
    """
    if CARD in text or SECRET in text:
        return True
    view = plain_view(text)
    return bool(card_spans(view) or secret_spans(view) or may_give_secret(view))
