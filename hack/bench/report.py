"""The results as rows, each with its target, and the table of them."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Rival(NamedTuple):
    name: str
    value: float


@dataclass(frozen=True)
class Row:
    measure: str
    value: float
    unit: str
    rival: Rival | None = None
    at_most: float | None = None
    at_least: float | None = None
    """With a rival, either bound is on our value over the rival's."""

    @property
    def result(self) -> float:
        return self.value / self.rival.value if self.rival else self.value

    @property
    def is_met(self) -> bool:
        return (self.at_least or 0) <= self.result and (self.at_most is None or self.result <= self.at_most)

    def cells(self) -> tuple[str, ...]:
        beside = f"{self.rival.name}: {amount(self.rival.value, self.unit)}" if self.rival else ""
        ratio = self._times(self.result) if self.rival else ""
        return self.measure, amount(self.value, self.unit), beside, ratio, self._target()

    def _target(self) -> str:
        if (bound := self.at_least if self.at_most is None else self.at_most) is None:
            return ""
        side = "at least" if self.at_most is None or self._is_far_shorter else "at most"
        verdict = "met" if self.is_met else "**missed**"
        return f"{side} {self._times(bound) if self.rival else amount(bound, self.unit)}: {verdict}"

    @property
    def _is_far_shorter(self) -> bool:
        return self.rival is not None and self.at_most is not None and self.at_most < 0.5

    def _times(self, ratio: float) -> str:
        return f"{round(1 / ratio, 1):g} times shorter" if self._is_far_shorter else f"{round(ratio, 2):g} times"


def amount(value: float, unit: str) -> str:
    digits = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{round(value, digits):,.10g} {unit}".strip()


def table(rows: Iterable[Row]) -> str:
    """In Markdown."""
    titles = ("Measure", "Keelhold", "Beside", "Ratio", "Target")
    return "\n".join([line(titles), "|---" * len(titles) + "|", *(line(row.cells()) for row in rows), ""])


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |".replace("  |", " |")


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{os.cpu_count()} cores of {model[1] if model else os.uname().machine}"
