"""How often the diagnosis of "I already told you" finds what the customer means.

Each user has said the case's sentences among a few others. A quarter never said it.
"""

from collections import Counter
from pathlib import Path

from benchmarks.in_process import (
    Api,
    chosen,
    fresh_api,
    report_share,
    say,
    scoring_options,
)

CASES = Path(__file__).with_name("complaint_cases.tsv")
NEVER_SAID = "-"
OTHER_MESSAGES = (
    "My favourite colour is teal",
    "Can you check the weather for tomorrow?",
    "I'm planning a trip to Japan",
    "The app crashed when I opened the settings",
    "I studied geography at university",
    "Thanks, that's all for today",
)
OUTCOMES = ("Right", "Left to staff, and offered", "Left to staff", "Wrong")


def cases() -> list[list[str]]:
    lines = CASES.read_text().splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def _exchange(*texts: str) -> list[dict[str, str]]:
    roles = ("user", "assistant", "user")
    return [
        {"role": role, "content": text}
        for role, text in zip(roles, texts, strict=False)
    ]


def outcome_of(api: Api, user_id: str, case: list[str]) -> str:
    from memoryhub.accounts.actors import system_actor
    from memoryhub.conversations.models import Message
    from memoryhub.workbench.forgot.cases import Candidate, examine

    meant, near_miss, *last_turns = case
    for number, text in enumerate([meant, near_miss, *OTHER_MESSAGES]):
        if text != NEVER_SAID:
            say(api, user_id, number, _exchange(text, "Noted."))
    say(api, user_id, "last", _exchange(*last_turns))
    message = Message.objects.latest("pk")
    found = examine(system_actor(message.session.project, "benchmark"), message)

    def is_meant(candidate: Candidate) -> bool:
        sayings = [one.saying for one in candidate.match.statements]
        return any(one and one.message.text == meant for one in sayings)

    right = [one.key for one in found.candidates if is_meant(one)]
    if found.trace is None:
        return OUTCOMES[1] if right else OUTCOMES[2]
    if meant == NEVER_SAID:
        is_right = found.trace.statement is None
    else:
        is_right = found.meant in right
    return OUTCOMES[0] if is_right else OUTCOMES[3]


def main() -> None:
    given = scoring_options(__doc__).parse_args()
    outcomes: Counter[str] = Counter()
    with fresh_api(given, for_recall=True) as api:
        for number, case in enumerate(chosen(cases(), given.only)):
            outcome = outcome_of(api, f"user{number}", case)
            outcomes[outcome] += 1
            if given.misses and outcome != OUTCOMES[0]:
                print(f"{outcome}: {' | '.join(case)}")
    for outcome in OUTCOMES:
        report_share(outcome, outcomes[outcome], outcomes.total())


if __name__ == "__main__":
    main()
