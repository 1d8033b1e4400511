"""English as a `Language`, with the built-in responder's wordings."""

from memoryhub.language.base import Language, Replies
from memoryhub.language.candidates import Reason
from memoryhub.language.en.dates import EnglishDates
from memoryhub.language.en.facts import EnglishFacts
from memoryhub.language.en.search import EnglishSearch
from memoryhub.language.en.secrets.finding import EnglishSecrets
from memoryhub.language.en.trouble import EnglishTrouble
from memoryhub.language.en.vocabulary import VOCABULARY

REPLIES = Replies(
    learned="Noted: {}.",
    replaced="That replaces what I had before.",
    already_known="I already have that: {}.",
    held_for_review="I'm not sure of this, so I'm holding it for review: {}.",
    forgotten="I've forgotten that.",
    noted_for_now="Noted, for this conversation.",
    recalled="From what I remember: {}.",
    nothing_known="I don't remember anything about that.",
    nothing_to_do=(
        "I have no language model, so I can only keep what you tell me about yourself "
        "and answer from it."
    ),
    past="{fact} (in the past: that ended on {day})",
    refusals={
        Reason.SECRET: "I don't keep passwords, card numbers or keys as memories.",
        Reason.NO_MATCH: "I had nothing like that to forget.",
        Reason.EXCEPTION: (
            "I haven't forgotten anything, since I might get the exception wrong. "
            "Name what to forget, or have me forget everything and tell me again "
            "what to keep."
        ),
        Reason.READ_ONLY: "I'm not allowed to change that.",
    },
)

ENGLISH = Language(
    vocabulary=VOCABULARY,
    facts=EnglishFacts(),
    replies=REPLIES,
    search=EnglishSearch(),
    dates=EnglishDates(),
    secrets=EnglishSecrets(),
    trouble=EnglishTrouble(),
)
