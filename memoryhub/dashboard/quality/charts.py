"""Lays out a chart of days: a bar for each, and the period before as a line."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

# The drawing is 100 high and this wide for each day. The page stretches it.
DAY_WIDTH = 10
HEIGHT = 100
BAR_WIDTH = 7


@dataclass(frozen=True)
class Point:
    day: date
    value: float
    # The same day of the period before.
    earlier: float
    address: str = ""


def axis_top(highest: float, *, whole_numbers: bool) -> float:
    """A round number at or above the highest value, whose half is round too."""
    if highest <= 0 or (whole_numbers and highest <= 2):
        return 2
    magnitude = 10.0 ** math.floor(math.log10(highest))
    steps: Sequence[float] = (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10)
    if whole_numbers and magnitude == 1:
        steps = (4, 6, 8, 10)
    return next(
        (step * magnitude for step in steps if step * magnitude >= highest), highest
    )


def lay_out(
    points: Sequence[Point],
    written: Callable[[float], str],
    *,
    whole_numbers: bool = True,
) -> dict[str, Any]:
    highest = max(max(point.value, point.earlier) for point in points)
    top = axis_top(highest, whole_numbers=whole_numbers)
    bars = []
    line = []
    for number, point in enumerate(points):
        left = number * DAY_WIDTH
        height = HEIGHT * point.value / top
        bars.append(
            {
                "x": f"{left + (DAY_WIDTH - BAR_WIDTH) / 2}",
                "y": f"{HEIGHT - height:.1f}",
                "height": f"{height:.1f}",
                "address": point.address,
                "tip": f"{point.day:%a %-d %b}: {written(point.value)}",
            }
        )
        line.append(f"{left + DAY_WIDTH / 2},{HEIGHT * (1 - point.earlier / top):.1f}")
    has_earlier = any(point.earlier for point in points)
    return {
        "width": f"{len(points) * DAY_WIDTH}",
        "bar_width": BAR_WIDTH,
        "bars": bars,
        "line": " ".join(line) if has_earlier else "",
        "ticks": [written(top), written(top / 2), "0"],
        "days": [points[0].day, points[len(points) // 2].day, points[-1].day],
    }
