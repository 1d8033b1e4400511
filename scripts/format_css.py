"""Formats the style sheets. cssbeautifier's own command has no way to only check."""

import argparse
import sys
from pathlib import Path

import cssbeautifier

STYLE_SHEETS = Path(__file__).parent.parent / "static" / "css"
OPTIONS = {"indent_size": 2, "end_with_newline": True, "space_around_combinator": True}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    only_check = parser.parse_args().check

    status = 0
    for path in sorted(STYLE_SHEETS.glob("*.css")):
        text = path.read_text()
        formatted = cssbeautifier.beautify(text, OPTIONS)
        if formatted == text:
            continue
        if only_check:
            print(f"Would reformat {path.name}. Run scripts/format.")
            status = 1
        else:
            path.write_text(formatted)
    return status


if __name__ == "__main__":
    sys.exit(main())
