"""Numbers as people read them."""

import math

from kernelsweep.report.ratios import TIMES
from kernelsweep.wording import format_bytes

_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))
_SCALES = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "1/s": tuple((size, f"{prefix}/s") for size, prefix in _PREFIXES),
    "B/s": tuple((size, f"{prefix}B/s") for size, prefix in _PREFIXES),
}


def format_number(value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def format_quantity(value: float, unit: str, digits: int = 4) -> str:
    """The unit `x` is for ratios."""
    if math.isnan(value):
        return ""
    if unit == "B":
        return format_bytes(value)
    if unit in ("%", "x"):
        return format_number(value, digits) + ("%" if unit == "%" else TIMES)
    scales = _SCALES.get(unit, ((1, unit),))
    size, name = next(
        (scale for scale in scales if abs(value) >= scale[0]),
        scales[-1 if value or unit != "s" else 0],
    )
    return f"{format_number(value / size, digits)} {name}".strip()


def format_share(percent: float) -> str:
    return f"{percent:.0f}%" if abs(percent) >= 0.95 else f"{percent:.1f}%"
