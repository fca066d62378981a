"""Draws results as bars: a panel for each case, showing its first figure on a scale of its own."""

from html import escape
from typing import Any

from results import rounded

WIDTH, MARGIN, BARS_X, BARS_WIDTH, LINE = 720, 16, 150, 470, 22
SUBJECT, OTHER, FLOOR, INK, FAINT = "#2563eb", "#94a3b8", "#e2e8f0", "#0f172a", "#64748b"


def _text(x: float, y: float, words: str, style: str = f'fill="{INK}"') -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def _panel(case: dict[str, Any], top: int) -> tuple[list[str], int]:
    """The shapes, and where the next panel starts."""
    column = next(iter(case["rows"][0]["medians"]), None)
    values = {row["name"]: row["medians"][column] for row in case["rows"] if column in row["medians"]}
    if not values:
        return [], top
    shapes = [
        _text(MARGIN, top, case["case"], f'fill="{INK}" font-weight="bold"'),
        _text(BARS_X, top, str(column), f'fill="{FAINT}"'),
    ]
    for index, (name, value) in enumerate(values.items()):
        y = top + (index + 1) * LINE
        length = BARS_WIDTH * value / max(values.values()) if value > 0 else 0
        colour = FLOOR if name.startswith("floor") else OTHER if index else SUBJECT
        shapes += [
            _text(MARGIN, y, name),
            f'<rect x="{BARS_X}" y="{y - 13}" width="{length:.1f}" height="16" fill="{colour}"/>',
            _text(BARS_X + length + 6, y, rounded(value)),
        ]
    return shapes, top + (len(values) + 1) * LINE + MARGIN


def draw(report: dict[str, Any]) -> str:
    shapes: list[str] = []
    top = MARGIN + 13
    for case in report["cases"]:
        panel, top = _panel(case, top)
        shapes += panel
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top + MARGIN}" width="{WIDTH}" '
            'font-family="sans-serif" font-size="13" role="img">',
            "<title>Sluice's benchmark results</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            _text(MARGIN, top, report["hardware"], f'fill="{FAINT}" font-size="11"'),
            "</svg>\n",
        ]
    )
