"""Misses and false masks of each masking rule, on model-labelled support messages."""

import hashlib
import json
import random
import re
import time
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from memoryhub.text import masking

MESSAGES = Path(__file__).with_name("masking_messages.jsonl")
# Written after the held-out part had been seen, and never tuned on.
LATER_MESSAGES = Path(__file__).with_name("masking_later_messages.jsonl")
SEED = "masking-1"
HELD_OUT_SHARE = 0.4
PARTS = ("tuning", "held-out", "later")

Message = dict[str, Any]


def read(path: Path) -> list[Message]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def part_of(message: Message) -> str:
    digest = hashlib.sha256((SEED + message["text"]).encode()).digest()
    if digest[0] < 256 * HELD_OUT_SHARE:
        return "held-out"
    return "tuning"


def masked_positions(text: str, masked: str, label: str) -> set[int]:
    """The positions in `text` that a label has replaced in `masked`."""
    kept = masked.split(label)
    positions: set[int] = set()
    position = len(kept[0])
    for number, piece in enumerate(kept[1:], start=2):
        if number == len(kept):
            start = len(text) - len(piece)
        else:
            start = text.index(piece, position + 1)
        positions.update(range(position, start))
        position = start + len(piece)
    return positions


def labelled_positions(span: dict[str, Any]) -> set[int]:
    return set(range(span["start"], span["start"] + len(span["text"])))


def judge(message: Message, rule: str) -> Counter[str]:
    """Counts the rule's "spans" in the message, the "missed" ones and "false" masks.

    A span is missed if a letter or digit of it stays. A mask is false if it takes a
    letter or digit outside every labelled span.
    """
    text = message["text"]
    label = masking.RULES[rule][0]
    masked = masking.by_rules([rule])(text)
    # A number in JSON gains quotation marks when it is masked.
    if masked.count('"') > text.count('"'):
        masked = masked.replace(f'"{label}"', label)
    gone = masked_positions(text, masked, label)
    alphanumeric = {position for position, sign in enumerate(text) if sign.isalnum()}
    counts: Counter[str] = Counter()
    for span in message["spans"]:
        if span["rule"] == rule:
            counts["spans"] += 1
            must_go = labelled_positions(span) & alphanumeric
            if not must_go <= gone:
                counts["missed"] += 1
    for span in message["spans"]:
        gone -= labelled_positions(span)
    if gone & alphanumeric:
        counts["false"] += 1
    return counts


def report(part: str, messages: list[Message], show_failures: bool) -> None:
    mask = masking.by_rules(masking.RULES)
    ordinary = [message["text"] for message in messages if not message["spans"]]
    changed = sum(mask(text) != text for text in ordinary)
    print(f"{part}: {len(messages)} messages")
    print(f"  changed {changed} of the {len(ordinary)} that hold nothing to mask")
    for rule in masking.RULES:
        total: Counter[str] = Counter()
        for message in messages:
            counts = judge(message, rule)
            total += counts
            if show_failures and (counts["missed"] or counts["false"]):
                print(f"    {message['text']!r} -> {mask(message['text'])!r}")
        print(
            f"  {rule}: missed {total['missed']} of {total['spans']},"
            f" false masks in {total['false']} messages"
        )


def long_texts(messages: list[Message], size: int) -> dict[str, str]:
    chance = random.Random(SEED)

    def fill(pattern: str) -> str:
        """Repeats the pattern, with a random digit for each #."""
        repeated = (pattern * (size // len(pattern) + 1))[:size]
        return re.sub("#", lambda _: str(chance.randrange(10)), repeated)

    row = '{"id": ##########, "note": "seat ##A"}, '
    whole_rows = size // len(row) * len(row)
    labelled = "\n".join(message["text"] for message in messages)
    return {
        "prose": fill("I would like to return the jacket that I bought on ## May. "),
        "the labelled messages": fill(labelled),
        "JSON rows": "[" + fill(row)[:whole_rows] + "{}]",
        "one long number": fill("#"),
        "single digits": fill("# "),
        "groups of four": fill("4### "),
        "card-like numbers": fill("4###############, "),
        "international numbers": fill("+44 20 #### ####, "),
        "national numbers": fill("0### ### ####, "),
        '"password is"': fill("password is "),
        "passwords": fill("pw: a### "),
        "at signs": fill("a.b@c.d"),
    }


def report_speed(messages: list[Message]) -> None:
    mask = masking.by_rules(masking.RULES)
    # Once beforehand, so that what loads on first use isn't timed.
    mask("+44 20 7946 0958")

    def seconds(text: str) -> float:
        began = time.process_time()
        mask(text)
        return time.process_time() - began

    small = long_texts(messages, 100_000)
    for name, text in long_texts(messages, 1_000_000).items():
        taken = seconds(text)
        ratio = taken / seconds(small[name])
        print(f"{name}: {taken:.2f} s for 1 MB, {ratio:.1f} times that for 100 KB")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, help="score only this part")
    parser.add_argument("--failures", action="store_true", help="print each failure")
    parser.add_argument("--speed", action="store_true", help="time long texts instead")
    given = parser.parse_args()
    messages = read(MESSAGES)
    if given.speed:
        report_speed(messages)
        return
    parts: dict[str, list[Message]] = {part: [] for part in PARTS}
    for message in messages:
        parts[part_of(message)].append(message)
    parts["later"] = read(LATER_MESSAGES)
    for part, chosen in parts.items():
        if given.part in (None, part):
            report(part, chosen, given.failures)


if __name__ == "__main__":
    main()
