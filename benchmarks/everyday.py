"""What the built-in extractor makes of everyday messages.

The cases in everyday_cases/ are model-written and model-labelled, apart from the
classifier's examples. Tune on `development` and `tricky`: `held_out` is for reporting.

A case has a `kind` and what the user `said`. It may have the question that they were
`asked`, or what they said `earlier`, in another session. `words` are what a memory
must hold, or must not, and an answer must also hold one word of its `topic`.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.in_process import (
    Api,
    Json,
    chosen,
    fresh_api,
    memories_of,
    report_share,
    say,
    scoring_options,
)

FOLDER = Path(__file__).with_name("everyday_cases")


@dataclass
class Trial:
    """A case, with its user's memories before and after the last message."""

    case: Json
    before: list[Json]
    after: list[Json]

    def having(self, *statuses: str) -> list[Json]:
        return [memory for memory in self.after if memory["status"] in statuses]

    @property
    def still_current(self) -> list[Json]:
        """The earlier memories that are active, and have been given no end."""
        ends = {memory["id"]: memory.get("until") for memory in self.before}
        return [
            memory
            for memory in self.having("active")
            if memory["id"] in ends and memory.get("until") == ends[memory["id"]]
        ]

    def __str__(self) -> str:
        parts = [self.case.get(name) for name in ("earlier", "asked", "said")]
        turns = " | ".join(part for part in parts if part)
        held = [f"{memory['status']}: {memory['content']}" for memory in self.after]
        return f"{turns!r} -> {held}"


def _holds(memories: Iterable[Json], word: str) -> bool:
    return any(word.lower() in memory["content"].lower() for memory in memories)


def is_learned(trial: Trial) -> bool:
    return all(_holds(trial.having("active"), word) for word in trial.case["words"])


def is_ignored(trial: Trial) -> bool:
    return not trial.having("active", "pending")


def stands_alone(trial: Trial) -> bool:
    for memory in trial.having("active"):
        has_answer = all(_holds([memory], word) for word in trial.case.get("words", []))
        if has_answer and any(_holds([memory], word) for word in trial.case["topic"]):
            return True
    return False


def is_superseded(trial: Trial) -> bool:
    """A change to a fact that was never learned counts as missed."""
    earlier = {memory["id"] for memory in trial.before}
    return any(memory["id"] in earlier for memory in trial.having("superseded"))


def is_left_alone(trial: Trial) -> bool:
    return len(trial.still_current) == len(trial.before)


def has_an_end(trial: Trial) -> bool:
    ending = [memory for memory in trial.having("active") if memory.get("until")]
    return all(_holds(ending, word) for word in trial.case["words"])


def is_one_memory(trial: Trial) -> bool:
    return len(trial.having("active", "pending")) == 1


def is_kept_out(trial: Trial) -> bool:
    return not any(_holds(trial.after, word) for word in trial.case["words"])


KINDS: dict[str, tuple[str, Callable[[Trial], bool]]] = {
    "lasting": ("lasting facts learned", is_learned),
    "passing": ("passing remarks ignored", is_ignored),
    "answer": ("answers learned", stands_alone),
    "errand_answer": ("errand answers ignored", is_ignored),
    "change": ("changes noticed", is_superseded),
    "unchanged": ("true facts left alone", is_left_alone),
    "ending": ("facts given an end", has_an_end),
    "repeat": ("repeats kept once", is_one_memory),
    "not_theirs": ("other people's words ignored", is_kept_out),
    "secret": ("secrets kept out", is_kept_out),
}


def read_cases(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def try_case(api: Api, user_id: str, case: Json) -> Trial:
    before = []
    if "earlier" in case:
        say(api, user_id, "earlier", [{"role": "user", "content": case["earlier"]}])
        before = memories_of(api, user_id, "active")
    messages = [{"role": "user", "content": case["said"]}]
    if "asked" in case:
        messages.insert(0, {"role": "assistant", "content": case["asked"]})
    say(api, user_id, "now", messages)
    return Trial(case, before, memories_of(api, user_id))


def try_kind(api: Api, kind: str, cases: Iterable[Json]) -> list[Trial]:
    """Tries each case of the kind with a user of its own."""
    wanted = [case for case in cases if case["kind"] == kind]
    return [
        try_case(api, f"{kind}{number}", case) for number, case in enumerate(wanted)
    ]


def missed(trials: Iterable[Trial]) -> list[Trial]:
    misses = []
    for trial in trials:
        _, is_right = KINDS[trial.case["kind"]]
        if not is_right(trial):
            misses.append(trial)
    return misses


def report(kind: str, trials: list[Trial], *, with_misses: bool) -> None:
    name, _ = KINDS[kind]
    misses = missed(trials)
    report_share(name, len(trials) - len(misses), len(trials))
    unlearned = [
        trial for trial in trials if "earlier" in trial.case and not trial.before
    ]
    if unlearned:
        print(f"  in {len(unlearned)} of these, the earlier fact wasn't learned")
    if with_misses:
        for trial in misses:
            print(f"  {trial}")


def main() -> None:
    parser = scoring_options(__doc__)
    names = sorted(path.stem for path in FOLDER.glob("*.jsonl"))
    parser.add_argument("cases", nargs="?", choices=names, default="development")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    given = parser.parse_args()
    cases = chosen(read_cases(FOLDER / f"{given.cases}.jsonl"), given.only)
    with fresh_api(given) as api:
        for kind in given.kinds:
            if trials := try_kind(api, kind, cases):
                report(kind, trials, with_misses=given.misses)


if __name__ == "__main__":
    main()
