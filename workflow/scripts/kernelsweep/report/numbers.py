"""Numbers as people read them."""

import math

from kernelsweep.wording import format_bytes

_TIME_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_RATE_UNITS = ((1e9, "G/s"), (1e6, "M/s"), (1e3, "k/s"), (1, "/s"))


def format_number(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def format_quantity(value: float, unit: str) -> str:
    if math.isnan(value):
        return ""
    if unit == "B":
        return format_bytes(value)
    scales = {"s": _TIME_UNITS, "1/s": _RATE_UNITS}.get(unit, ((1, unit),))
    scale, name = next((s for s in scales if abs(value) >= s[0] or not value), scales[-1])
    return f"{format_number(value / scale)} {name}".strip()


def format_ratio(ratio: float) -> str:
    if math.isnan(ratio):
        return ""
    return (
        f"{ratio:.3f}" if 0.5 <= ratio < 2 else f"{ratio:#.3g}" if ratio < 100 else f"{ratio:,.0f}"
    )
