"""Draws a run: the queue's depth above, the number of writers below."""

from collections.abc import Callable
from typing import NamedTuple

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 370, 56, 704, 32, 326
INK, FAINT, GRID = "#0f172a", "#64748b", "#e2e8f0"


class Sample(NamedTuple):
    seconds: float
    depth: int
    workers: int


def text(x: float, y: float, words: object, anchor: str = "start", colour: str = FAINT) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def panel(
    title: str, points: list[tuple[float, int]], ticks: range, top: int, bottom: int, colour: str
) -> list[str]:
    def y_of(value: int) -> float:
        return bottom - (bottom - top) * value / ticks[-1]

    line = f"M{LEFT} {y_of(points[0][1]):.1f}" + "".join(f"H{x:.1f}V{y_of(value):.1f}" for x, value in points)
    return [
        text(LEFT, top - 10, title, colour=INK),
        *(f'<path d="M{LEFT} {y_of(tick):.0f}H{RIGHT}" stroke="{GRID}"/>' for tick in ticks),
        *(text(LEFT - 8, y_of(tick) + 4, f"{tick:,}", "end") for tick in ticks),
        f'<path d="{line}" fill="none" stroke="{colour}" stroke-width="2"/>',
    ]


def draw(samples: list[Sample], outage: tuple[float, float]) -> str:
    def x_of(seconds: float) -> float:
        return LEFT + (RIGHT - LEFT) * seconds / samples[-1].seconds

    def series(value: Callable[[Sample], int]) -> list[tuple[float, int]]:
        return [(x_of(sample.seconds), value(sample)) for sample in samples]

    down, up = map(x_of, outage)
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="13" role="img">',
        "<title>Orders in the queue, and writers, over time</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<path d="M{down:.0f} {TOP}H{up:.0f}V{BOTTOM}H{down:.0f}Z" fill="#fee2e2"/>',
        text((down + up) / 2, TOP - 10, "database stopped", "middle", "#b91c1c"),
        *panel("Orders in the queue", series(lambda s: s.depth), range(0, 5001, 1000), TOP, 200, "#2563eb"),
        *panel("Writers", series(lambda s: s.workers), range(0, 9, 4), 246, BOTTOM, "#059669"),
        *(text(x_of(s), BOTTOM + 22, f"{s} s", "middle") for s in range(0, int(samples[-1].seconds), 10)),
        "</svg>\n",
    ]
    return "\n".join(shapes)
