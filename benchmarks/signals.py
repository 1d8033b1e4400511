"""How many signals are found, and how many calm messages are marked.

The cases in signal_cases/ are model-written and model-labelled. Tune on `development`
only: the others are for reporting. Under a heading that names a signal, or `calm`, each
line is a conversation with " | " between its turns. Its last message is scored.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from benchmarks.in_process import (
    Api,
    Json,
    fresh_api,
    report_share,
    scoring_options,
)

FOLDER = Path(__file__).with_name("signal_cases")
CALM = "calm"
ROLES = ("user", "assistant")


@dataclass
class Trial:
    label: str
    turns: list[str]
    # The names of the last message's signals.
    found: list[str]

    @property
    def is_right(self) -> bool:
        if self.label == CALM:
            return not self.found
        return self.label in self.found

    def __str__(self) -> str:
        return f"{self.label}: {' | '.join(self.turns)} -> {self.found}"


def read_cases(path: Path) -> Iterator[tuple[str, list[str]]]:
    label = ""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            yield label, line.split(" | ")


def signals_of(api: Api, messages: list[Json]) -> list[list[str]]:
    """Stores a conversation, and returns the names of each message's signals."""
    # The API names a session's signals, but not their messages.
    from memoryhub.signals.models import Signal

    name = uuid4().hex
    path = f"sessions/{name}/messages"
    api.post(path, messages=messages, user_id=name, learn=False, wait=True)
    found: list[list[str]] = [[] for _ in messages]
    signals = Signal.objects.filter(session__external_id=name)
    for seq, signal in signals.values_list("message__seq", "name"):
        found[seq - 1].append(signal)
    return found


def try_cases(api: Api, path: Path) -> list[Trial]:
    trials = []
    for label, turns in read_cases(path):
        messages = [
            {"role": ROLES[place % 2], "content": text}
            for place, text in enumerate(turns)
        ]
        trials.append(Trial(label, turns, signals_of(api, messages)[-1]))
    return trials


def report_cases(trials: list[Trial], *, with_misses: bool) -> None:
    troubled = [trial for trial in trials if trial.label != CALM]
    calm = [trial for trial in trials if trial.label == CALM]
    for label in dict.fromkeys(trial.label for trial in troubled):
        own = [trial for trial in troubled if trial.label == label]
        report_share(f"{label} found", sum(one.is_right for one in own), len(own))
    report_share("all found", sum(one.is_right for one in troubled), len(troubled))
    report_share("false marks, calm", sum(len(one.found) for one in calm), len(calm))
    if with_misses:
        print(*(trial for trial in trials if not trial.is_right), sep="\n")


def report_conversations(api: Api, path: Path, *, with_marks: bool) -> None:
    """Counts the marks in unlabelled conversations."""
    counts: Counter[str] = Counter()
    total = 0
    for line in path.read_text(encoding="utf-8").splitlines():
        messages = json.loads(line)["messages"]
        total += sum(message["role"] in ROLES for message in messages)
        for message, names in zip(messages, signals_of(api, messages), strict=True):
            counts.update(names)
            if names and with_marks:
                print(f"{names} {message['content']!r}")
    for name, count in counts.most_common():
        report_share(name, count, total)
    report_share("all marks", counts.total(), total)


def main() -> None:
    parser = scoring_options(__doc__, halves=False)
    parts = sorted(path.stem for path in FOLDER.glob("*.txt"))
    parser.add_argument("--part", choices=parts, default="held_out")
    parser.add_argument(
        "--conversations",
        type=Path,
        help="count the marks in this file instead: JSON lines that have `messages`",
    )
    given = parser.parse_args()
    with fresh_api(given) as api:
        from memoryhub.signals.wording import fit_for_model

        fit_for_model()
        if given.conversations:
            report_conversations(api, given.conversations, with_marks=given.misses)
        else:
            trials = try_cases(api, FOLDER / f"{given.part}.txt")
            report_cases(trials, with_misses=given.misses)


if __name__ == "__main__":
    main()
