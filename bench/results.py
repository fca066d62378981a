"""Measurements, their medians, and how they are shown."""

import math
import statistics
from dataclasses import dataclass, field

Figures = dict[str, float]  # by column heading

RATE = "messages/s"
CPU = "server CPU us/message"


@dataclass
class Row:
    name: str
    samples: list[Figures] = field(default_factory=list)
    error: str | None = None
    compared: bool = True  # with the first row of its table

    @property
    def medians(self) -> Figures:
        columns = self.samples[0] if self.samples and not self.error else {}
        return {column: statistics.median(sample[column] for sample in self.samples) for column in columns}


def ratio(subject: Row, other: Row) -> float | None:
    """Of their first figures. A table's first row is its subject, so beside the floor this is its share."""
    ours, theirs = subject.medians, other.medians
    column = next(iter(ours), "")
    return (
        ours[column] / theirs[column]
        if subject is not other and other.compared and theirs.get(column)
        else None
    )


def as_json(case: str, rows: list[Row]) -> dict[str, object]:
    return {
        "case": case,
        "rows": [{**vars(row), "medians": row.medians, "ratio": ratio(rows[0], row)} for row in rows],
    }


def rounded(value: float | None) -> str:
    """To three figures, or to the nearest whole number if that has more."""
    if value is None:
        return ""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{min(max(decimals, 0), 3)}f}"


def as_table(case: str, rows: list[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row.medians))
    lines = [[case, *columns], *([row.name, *(rounded(row.medians.get(c)) for c in columns)] for row in rows)]
    ratios = [rounded(ratio(rows[0], row)) for row in rows]
    if any(ratios):
        for line, cell in zip(lines, [f"{rows[0].name} / this", *ratios], strict=True):
            line.insert(2, cell)
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    text = ["   ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines]
    failures = [f"{row.name} failed: {row.error}" for row in rows if row.error]
    return "\n".join(line.rstrip() for line in text + failures)
