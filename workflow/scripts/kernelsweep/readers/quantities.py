"""Printed numbers and units, as values in base units."""

import functools
import re
from decimal import Decimal
from typing import Any

from kernelsweep.model.metric import Metric
from kernelsweep.model.run import Value
from kernelsweep.readers.numbers import parse_number
from kernelsweep.units import direction, parse_unit

NUMBER = r"[+-]?(?:(?:\d++(?:[.,]\d++)*+\.?|\.\d++)(?:[eE][+-]?\d++)?|nan|inf)"
# 1m2.500s, 0:01:02.5 and Slurm's 1-02:03:04
CLOCK = re.compile(r"(?:(\d{1,4})-)?(?:(\d{1,9})[h:])?(\d{1,9})[m:](\d\d?(?:[.,]\d{1,12})?)s?")
_SPREAD = re.compile(r"(?:±|\+/-) *[\d.,]++$")
_WITH_ITS_UNIT = re.compile(rf"({NUMBER}) *+((?![eEdD][+-]?\d)(?:[^\W\d]|%)\D*)")


@functools.lru_cache(maxsize=4096)
def _metric(name: str, unit: str, **declared: Any) -> Metric:
    return Metric(name, unit, **{"better": direction(name, unit), **declared})


def own_unit(number: str) -> tuple[str, str] | None:
    """The two parts of a text such as `12.5ms`."""
    found = _WITH_ITS_UNIT.fullmatch(number)
    return (found[1], found[2]) if found and number.lower() != "infinity" else None


def quantity(name: str, number: str, unit: str = "", line: int = 0, **declared: object) -> Value:
    """`declared` holds further fields of its Metric. A unit within `number` goes before `unit`."""
    number = _SPREAD.split(number)[0].strip()
    if clock := CLOCK.fullmatch(number):
        days, hours, minutes = (int(part or 0) for part in clock.groups()[:3])
        base, scale = "s", Decimal(1)
        exact = 60 * (minutes + 60 * (hours + 24 * days)) + Decimal(clock[4].replace(",", "."))
        if number.count(":") == 1 and parse_unit(unit)[:2] == ("s", 3600):  # h:mm
            scale = Decimal(60)
    else:
        number, unit = own_unit(number) or (number, unit)
        (base, scale, _), exact = parse_unit(unit), parse_number(number, name, line)
    metric, exponent = _metric(name, base, **declared), exact.as_tuple().exponent
    if not isinstance(exponent, int) or max(-exponent, exact.adjusted()) > 400:  # beyond a float
        return Value(metric, float("nan") if exact.is_nan() else float(exact), line=line)
    return Value(metric, float(exact * scale), float(scale.scaleb(exponent)), line)
