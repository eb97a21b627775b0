"""Draws times to detection as SVG: a row for each bug, and a dot for each seed."""

import math
from html import escape

from fuzzers import Run

LEFT, PLOT, MISSES, TOP, ROW = 230, 480, 110, 56, 18
SHORTEST = 0.01
# Told apart by shape too, for readers who cannot tell the colours apart.
OURS, BASELINE = "#0969da", "#bc4c00"


def _text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#24292f") -> str:
    position = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {position} fill="{colour}">{escape(words)}</text>'


def _mark(x: float, y: float, colour: str) -> str:
    if colour == OURS:
        return f'<circle cx="{x:.1f}" cy="{y}" r="3.5" fill="{colour}" fill-opacity=".55"/>'
    return f'<path d="M{x:.1f} {y - 4}l4 8h-8z" fill="{colour}" fill-opacity=".55"/>'


def draw(rows: dict[str, tuple[list[Run], list[Run]]], longest: float) -> str:
    def place(seconds: float) -> float:
        share = math.log(max(seconds, SHORTEST) / SHORTEST) / math.log(longest / SHORTEST)
        return LEFT + PLOT * min(share, 1)

    width, bottom = LEFT + PLOT + MISSES, TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 12}" '
        'font-family="sans-serif" font-size="12">',
        "<title>CPU seconds to detection from an empty corpus</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        _mark(16, 16, OURS) + _text(26, 20, "stackrace", "start"),
        _mark(106, 16, BASELINE) + _text(116, 20, "flat image", "start"),
        _text(LEFT + PLOT / 2, 20, "CPU seconds to detection, a mark for each seed"),
        _text(LEFT + PLOT + MISSES / 2, TOP - 10, "missed"),
    ]
    for tick in (0.01, 0.1, 1, 10, 60, 600):
        if tick <= longest:
            parts.append(f'<path d="M{place(tick):.0f} {TOP - 4}V{bottom}" stroke="#d0d7de"/>')
            parts.append(_text(place(tick), TOP - 10, f"{tick:g}"))
    for index, (bug, sides) in enumerate(rows.items()):
        y = TOP + ROW * index + ROW // 2
        if index % 2 == 0:
            parts.append(f'<path d="M0 {y}H{width}" stroke="#0000000a" stroke-width="{ROW}"/>')
        parts.append(_text(LEFT - 12, y + 4, bug, "end"))
        for runs, colour, column in zip(sides, (OURS, BASELINE), (35, 75), strict=True):
            parts += [_mark(place(run.cpu_seconds), y, colour) for run in runs if run.found]
            if missed := sum(not run.found for run in runs):
                count = f"{missed}/{len(runs)}"
                parts.append(_text(LEFT + PLOT + column, y + 4, count, colour=colour))
    return "\n".join([*parts, "</svg>\n"])
