"""What a later statement does to an earlier one, with no extractor in between.

The pairs in fact_pairs.tsv are model-written and model-labelled. In each, the later
statement has `changed` the earlier, says the `same`, or `both` hold. Tune on the part
called `tuning` only.
"""

import csv
from collections import Counter
from pathlib import Path

from benchmarks.in_process import fresh_api, report_share, scoring_options

PAIRS = Path(__file__).with_name("fact_pairs.tsv")
NAMES = {
    "changed": "changes noticed",
    "both": "true facts left alone",
    "same": "repeats kept once",
}


def read_pairs(part: str) -> list[dict[str, str]]:
    with PAIRS.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row for row in rows if row["part"] == part]


def outcome(earlier: str, later: str) -> str:
    """One of the three expected outcomes, or `review`, in which both stay too."""
    # Django has to be set up first.
    from memoryhub.language.registry import current_language
    from memoryhub.memories.comparing import Verdict, repeats, verdicts
    from memoryhub.memories.likeness import Likeness

    older, newer = map(current_language().facts.read, (earlier, later))
    if repeats(newer, older):
        return "same"
    likeness = Likeness()
    with likeness.asking():
        (verdict,) = verdicts(newer, [older], likeness)
    return {Verdict.REPLACED: "changed", Verdict.DOUBT: "review"}.get(verdict, "both")


def is_right(expected: str, found: str) -> bool:
    return found == expected or (expected, found) == ("both", "review")


def main() -> None:
    parser = scoring_options(__doc__)
    parser.add_argument(
        "part", nargs="?", choices=["tuning", "held_out"], default="tuning"
    )
    given = parser.parse_args()
    with fresh_api(given):
        pairs = read_pairs(given.part)
        found = [outcome(pair["earlier"], pair["later"]) for pair in pairs]
    for expected, name in NAMES.items():
        tried = [
            (pair, result)
            for pair, result in zip(pairs, found, strict=True)
            if pair["expected"] == expected
        ]
        misses = [
            (pair, result) for pair, result in tried if not is_right(expected, result)
        ]
        report_share(name, len(tried) - len(misses), len(tried))
        print(f"  sent to review: {Counter(result for _, result in tried)['review']}")
        if given.misses:
            for pair, result in misses:
                print(f"  {result}: {pair['earlier']} | {pair['later']}")


if __name__ == "__main__":
    main()
