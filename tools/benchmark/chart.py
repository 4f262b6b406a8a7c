"""The training rows as an SVG bar chart, for the README."""

import re
from html import escape

from tools.benchmark.measure import Result
from tools.benchmark.peers import OURS, PEERS
from tools.benchmark.report import duration
from tools.benchmark.rows import GROUPS

COLOURS = {"ours": "#0b6bcb", "torch": "#6b7785", "jax": "#9aa5b1", "paddle": "#c9d0d8"}
PANELS_ACROSS, PANEL_WIDTH, PANEL_HEIGHT = 4, 215, 102
LABEL_WIDTH, LONGEST_BAR, LINE = 78, 80, 17
MARGIN, HEADING = 12, 32


def _text(x: float, y: float, words: str, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-weight="{weight}">{escape(words)}</text>'


def _panel(result: Result, left: int, top: int) -> list[str]:
    """Each has a scale of its own, on which the slowest side has the longest bar."""
    times = {name: result.timings[name].seconds for name in COLOURS}
    model = re.split(r",| \d", result.row.title.removeprefix("Train "))[0]
    parts = [_text(left, top + 12, model[0].upper() + model[1:], "bold")]
    for line, name in enumerate(sorted(times, key=times.__getitem__), 1):
        x, y = left + LABEL_WIDTH, top + line * LINE
        length = LONGEST_BAR * times[name] / max(times.values())
        bar = f'x="{x}" y="{y + 2}" width="{length:.1f}" height="12" fill="{COLOURS[name]}"'
        parts += [_text(left, y + 12, PEERS.get(name, OURS).label), f"<rect {bar}/>"]
        parts.append(_text(x + length + 4, y + 12, duration(times[name])))
    return parts


def render(results: list[Result]) -> str:
    """Leaves out a row that some framework did not run."""
    rows = [
        result
        for result in results
        if result.row.name in GROUPS["train"] and result.timings.keys() >= COLOURS.keys()
    ]
    width = PANELS_ACROSS * PANEL_WIDTH + 2 * MARGIN
    height = HEADING + -(-len(rows) // PANELS_ACROSS) * PANEL_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="11" fill="#1f2933">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(MARGIN, 20, "Time for one training step. Shorter is better.", "bold"),
    ]
    for index, result in enumerate(rows):
        down, across = divmod(index, PANELS_ACROSS)
        parts += _panel(result, MARGIN + across * PANEL_WIDTH, HEADING + down * PANEL_HEIGHT)
    return "\n".join([*parts, "</svg>\n"])
