"""Makes the records that quote a user, such as scenarios, follow what they quote."""

from collections.abc import Mapping

from memoryhub.ownership.registry import owned_models, rows_of
from memoryhub.text.masking import Rewrite

# Anything shorter, such as "Yes, please", may be a part of other text by chance.
DISTINCTIVE_LENGTH = 16


def _replacing(replacements: Mapping[str, str]) -> Rewrite:
    def rewrite(text: str) -> str:
        if text in replacements:
            return replacements[text]
        for old, new in replacements.items():
            if len(old) >= DISTINCTIVE_LENGTH:
                text = text.replace(old, new)
        return text

    return rewrite


def follow(user_pk: int, replacements: Mapping[str, str]) -> None:
    """`replacements` gives what each changed or removed text has become."""
    rewrite = _replacing({old: new for old, new in replacements.items() if old.strip()})
    for model in owned_models():
        if not model.ownership.quotes_user:
            continue
        for row in rows_of(model, [user_pk]):
            if changes := row.rewritten(rewrite):
                row.save_rewritten(changes)
