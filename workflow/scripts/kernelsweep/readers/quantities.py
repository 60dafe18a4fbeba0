"""Printed numbers and units, as values in base units."""

import re
from decimal import Decimal, InvalidOperation

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.metric import Metric
from kernelsweep.model.run import Value
from kernelsweep.units import direction, parse_unit

NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|nan|inf)"
_CLOCK = re.compile(r"(?:(\d+)[h:])?(\d+)[m:](\d\d?(?:\.\d+)?)s?")  # 1m2.500s, 0:01:02.5
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,})")
_DECIMAL_COMMA = re.compile(r"[+-]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)([eE][+-]?\d+)?")


def parse_number(printed: str) -> Decimal:
    text = printed.strip().removesuffix(",")
    if _GROUPED.fullmatch(text):
        text = text.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    elif re.fullmatch(r"[+-]?\d+,\d{3}", text):
        raise Unreadable(f"the comma in {printed!r} could be a decimal point or group thousands")
    try:
        return Decimal(re.sub(r"(?<=[\d.]) ?[dDE](?=[+-]?\d)", "e", text))  # Fortran's 1.0D-3
    except InvalidOperation:
        raise Unreadable(f"{printed[:40]!r} is not a number") from None


def quantity(name: str, number: str, unit: str = "", line: int = 0, **declared: object) -> Value:
    """`declared` holds further fields of its Metric."""
    if clock := _CLOCK.fullmatch(number.strip()):
        base, scale = "s", Decimal(1)
        exact = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + parse_number(clock[3])
    else:
        (base, scale, _), exact = parse_unit(unit), parse_number(number)
    fields = {"better": direction(name, base), **declared}
    metric = Metric(name, base, **fields)  # type: ignore[arg-type]
    exponent = exact.as_tuple().exponent
    if not isinstance(exponent, int) or abs(exponent) > 400:  # NaN, infinite, or beyond a float
        return Value(metric, float("nan") if exact.is_nan() else float(exact), line=line)
    return Value(metric, float(exact * scale), float(scale.scaleb(exponent)), line)
