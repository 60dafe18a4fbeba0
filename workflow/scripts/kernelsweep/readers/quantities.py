"""Printed numbers and units, as values in base units."""

import functools
import re
from decimal import Decimal, InvalidOperation

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.metric import Metric
from kernelsweep.model.run import Value

NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|nan|inf)"
_SECONDS = {
    "1e-9": "ns nsec nsecond nanosecond",
    "1e-6": "us µs μs usec µsec μsec usecond microsecond microsec",
    "1e-3": "ms msec msecond millisecond millisec",
    "1": "s sec second",
    "60": "min minute",
    "3600": "h hr hour",
}
_TIMES = {name: Decimal(scale) for scale, names in _SECONDS.items() for name in names.split()}
_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_PREFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_PREFIX = "(?P<prefix>[KMGT]i|[kKMGT])?"
_BYTES = re.compile(f"{_PREFIX}(?:B|[bB]ytes?)")
_COUNTED = re.compile(
    f"{_PREFIX}(?i:1?|(?:flop|op|key|event|evt|item|elem|element|it|iter|iteration|req|request|cycle|inst)s?)"
)
_FREQUENCY = re.compile(f"{_PREFIX}(?i:hz|flops|ops)")
_CLOCK = re.compile(r"(?:(\d+)[h:])?(\d+)[m:](\d\d?(?:\.\d+)?)s?")  # 1m2.500s, 0:01:02.5
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,})")
_DECIMAL_COMMA = re.compile(r"[+-]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)([eE][+-]?\d+)?")


def _time(name: str) -> Decimal | None:
    return _TIMES.get(name.lower()) or _TIMES.get(name.lower().removesuffix("s"))


@functools.lru_cache(maxsize=256)
def parse_unit(printed: str) -> tuple[str, Decimal]:
    """The base unit, and how many of it the printed unit is."""
    text = printed.strip(" \t[]().,;:")
    if text in ("", "%", "pb"):
        return text, Decimal(1)
    if seconds := _time(text):
        return "s", seconds
    if match := _BYTES.fullmatch(text):
        return "B", Decimal(_PREFIXES[match["prefix"] or ""])
    if match := _FREQUENCY.fullmatch(text):
        return "1/s", Decimal(_PREFIXES[match["prefix"] or ""])
    amount, slash, per = re.sub(r"^(\w+)\^-1$", r"/\1", text).partition("/")
    if slash and (seconds := _time(per.strip())):
        for pattern, base in ((_BYTES, "B/s"), (_COUNTED, "1/s")):
            if match := pattern.fullmatch(amount.strip()):
                return base, _PREFIXES[match["prefix"] or ""] / seconds
    if slash and per.strip().isalpha() and (seconds := _time(amount.strip())):
        return "s", seconds  # as in ns/op
    raise Unreadable(f"the unit {printed!r} is unknown; set `unit` to one such as ms, 1/s or MiB")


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
    """A rate is better when higher and anything else when lower, unless declared otherwise."""
    if clock := _CLOCK.fullmatch(number.strip()):
        base, scale = "s", Decimal(1)
        exact = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + parse_number(clock[3])
    else:
        (base, scale), exact = parse_unit(unit), parse_number(number)
    fields = {"better": "higher" if base.endswith("/s") else "lower", **declared}
    metric = Metric(name, base, **fields)  # type: ignore[arg-type]
    exponent = exact.as_tuple().exponent
    if not isinstance(exponent, int) or abs(exponent) > 400:  # NaN, infinite, or beyond a float
        return Value(metric, float("nan") if exact.is_nan() else float(exact), line=line)
    return Value(metric, float(exact * scale), float(scale.scaleb(exponent)), line)
