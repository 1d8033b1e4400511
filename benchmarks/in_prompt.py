"""Whether the right memory is in a prompt of 2,000 tokens, and how many it uses.

Each question is the first message of a new session, which is then deleted.
"""

import json
import statistics
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import locomo
from benchmarks.in_process import Api, fresh_api, say, scoring_options
from benchmarks.learning import holds_text

MAX_TOKENS = 2000
CHARACTERS_A_TOKEN = 4
# The weights were tuned on the first so many users. The rest are set aside.
TUNED_ON = {"preferences": 5, "crowded": 5, "evidence": 3}


@dataclass
class Case:
    question: str
    wanted: list[str]


@dataclass
class Person:
    user_id: str
    # Each is said in a session of its own.
    statements: list[str]
    conversation: locomo.Conversation | None
    cases: list[Case]


def _with_preferences(folder: Path, crowded: bool) -> Iterator[Person]:
    conversations = locomo.load(folder / "locomo.json") if crowded else []
    users = json.loads((folder / "preferences.json").read_text())
    for number, items in enumerate(users):
        statements = [item["preference"] for item in items]
        cases = [Case(item["question"], [item["preference"]]) for item in items]
        if crowded:
            conversation = conversations[number % len(conversations)]
            yield Person(f"crowded{number}", statements, conversation, cases)
        else:
            yield Person(f"user{number}", statements, None, cases)


def _with_evidence(folder: Path) -> Iterator[Person]:
    for conversation in locomo.load(folder / "locomo.json"):
        texts = {
            message["metadata"]["turn"]: message["content"]
            for session in conversation.sessions
            for message in session
        }
        cases = [
            Case(question.text, [texts[turn] for turn in sorted(question.evidence)])
            for question in conversation.questions
        ]
        yield Person(conversation.user_id, [], conversation, cases)


def people(given: Namespace) -> Sequence[Person]:
    if given.measure == "evidence":
        everyone = list(_with_evidence(given.data))
    else:
        everyone = list(_with_preferences(given.data, given.measure == "crowded"))
    if given.part == "tuned":
        return everyone[: TUNED_ON[given.measure]]
    if given.part == "set-aside":
        return everyone[TUNED_ON[given.measure] :]
    return everyone


def ingest(api: Api, person: Person) -> None:
    """Does nothing for a user whom a kept home has already."""
    if api.get(f"users?user_id={person.user_id}")["results"]:
        return
    for number, text in enumerate(person.statements):
        say(api, person.user_id, f"said{number}", [{"role": "user", "content": text}])
    if person.conversation:
        for number, messages in enumerate(person.conversation.sessions):
            say(api, person.user_id, number, messages)


def prompt_for(api: Api, user_id: str, question: str) -> str:
    session_id = f"{user_id}-asked"
    api.post(
        f"sessions/{session_id}/messages",
        messages=[{"role": "user", "content": question}],
        user_id=user_id,
        learn=False,
    )
    context = api.post("context", session_id=session_id, max_tokens=MAX_TOKENS)
    api.delete(f"sessions/{session_id}")
    return "\n".join(message["content"] for message in context["messages"])


def main() -> None:
    parser = scoring_options(__doc__, halves=False)
    parser.add_argument("measure", choices=TUNED_ON)
    parser.add_argument(
        "data", type=Path, help="the folder with locomo.json and preferences.json"
    )
    parser.add_argument("--part", choices=["tuned", "set-aside"])
    parser.add_argument(
        "--home", help="keep the data here, to ask again without ingest"
    )
    given = parser.parse_args()
    scores = []
    tokens = []
    with fresh_api(given, home=given.home, for_recall=True) as api:
        for person in people(given):
            ingest(api, person)
            for case in person.cases:
                prompt = prompt_for(api, person.user_id, case.question)
                missing = [text for text in case.wanted if not holds_text(prompt, text)]
                scores.append(1 - len(missing) / len(case.wanted))
                tokens.append(len(prompt) / CHARACTERS_A_TOKEN)
                if given.misses and missing:
                    print(f"  {case.question} {missing}")
    print(
        f"{given.measure}: {statistics.mean(scores):.1%} of {len(scores)} questions, "
        f"in {statistics.mean(tokens):,.0f} tokens (at most {max(tokens):,.0f})"
    )


if __name__ == "__main__":
    main()
