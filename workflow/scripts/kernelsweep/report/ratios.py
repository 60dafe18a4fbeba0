"""The one way to say a ratio: a multiple of the baseline, with the digits that its interval supports."""

import math
from typing import Any, NamedTuple

from kernelsweep.units import parse_unit

TIMES = "\N{MULTIPLICATION SIGN}"
_MOST_DECIMALS = 5


def is_speed(unit: str, better: str | None) -> bool:
    parsed = parse_unit(unit)
    return (parsed.name == "s" or parsed.is_rate) and parsed.better == better


def _inverse(value: float) -> float:
    return 1 / value if value else math.inf


def _rounded(value: float, decimals: int) -> str:
    """With two digits at least."""
    if not 0 < value < math.inf:
        return "0" if value == 0 else "∞"
    return f"{value:,.{max(decimals, 1 - math.floor(math.log10(value)), 0)}f}"


class Ratio(NamedTuple):
    middle: float
    low: float = math.nan
    high: float = math.nan

    @property
    def inverse(self) -> "Ratio":
        return Ratio(*map(_inverse, (self.middle, self.high, self.low)))

    @classmethod
    def of(cls, row: Any, unit: str, better: str | None) -> "Ratio":
        """From the columns `ratio`, `low` and `high`. Times are turned into speeds."""
        ratio = cls(*(float(row.get(end, math.nan)) for end in ("ratio", "low", "high")))
        is_a_time = is_speed(unit, better) and better == "lower"
        return ratio.inverse if is_a_time else ratio

    @property
    def _decimals(self) -> int:
        half = (self.high - self.low) / 2
        if not half > 0:  # then three digits, or near 1 tenths of a percent
            size = math.floor(math.log10(self.middle)) if 0 < self.middle < math.inf else 0
            return 3 if 0.9 < self.middle < 1.1 else 2 - size
        # The interval's half keeps two digits if it starts with 1 or 2, and else one.
        decimals = min(_MOST_DECIMALS, -math.floor(math.log10(min(half, 1e9) / 3)))
        # An end that excludes 1 must not look like 1.
        nearest = self.low if self.low > 1 else self.high if self.high < 1 else 0
        while decimals < _MOST_DECIMALS and round(nearest, max(decimals, 0)) == 1:
            decimals += 1
        return decimals

    @property
    def multiple(self) -> str:
        return "" if math.isnan(self.middle) else _rounded(self.middle, self._decimals) + TIMES

    @property
    def interval(self) -> str:
        if math.isnan(self.low) or math.isnan(self.high):
            return ""
        return " to ".join(_rounded(end, self._decimals) for end in (self.low, self.high))

    def __str__(self) -> str:
        return self.multiple + (f" ({self.interval})" if self.interval else "")


def times(ratio: float) -> str:
    return Ratio(ratio).multiple
