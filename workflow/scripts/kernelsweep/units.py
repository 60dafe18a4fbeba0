"""What a printed unit means, and which way a metric is better. Nothing is guessed."""

import functools
import re
from decimal import Decimal
from typing import NamedTuple

from kernelsweep.model.metric import Better

COUNT = "count"  # the unit of whole numbers that are exact, and not rounded
_LONGEST_UNIT = 100
_SECONDS = {
    "1e-12": "ps picosecond",
    "1e-9": "ns nsec nsecond nanosecond",
    "1e-6": "us µs μs usec µsec μsec usecond microsecond microsec",
    "1e-3": "ms msec msecond millisecond millisec",
    "1": "s sec second",
    "60": "min minute",
    "3600": "h hr hour",
    "86400": "day",
    "604800": "week",
    "31557600": "yr year",
}
_TIMES = {name: Decimal(scale) for scale, names in _SECONDS.items() for name in names.split()}
_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_PREFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_PREFIX = "(?P<prefix>[KMGT]i|[kKMGT])??"
_BYTES = re.compile(f"{_PREFIX}(?:B|[bB]ytes?)")
_COUNTED = re.compile(
    f"{_PREFIX}(?i:1?|(?:flop|op|key|event|evt|item|elem|element|it|iter|iteration|req|request|cycle|inst)s?)"
)
_FREQUENCY = re.compile(f"{_PREFIX}(?i:hz|flops|ops)")
# Abbreviations of "... per second", as in MLUPS and Gbps. "steps" and "loops" are none.
_PER_SECOND = re.compile("(?i)[kmgtp]?(flo|m?f?lu|cu|u|i|io|te|[bfpqrst])ps")
_CYCLES = re.compile("(?i)[kmg]?(cycle|tick|clock)s?")
_STATISTIC = re.compile(r"mean|avg|average|median|min|max|best|total|p?\d+")
_NAMES: dict[Better, str] = {
    "lower": "time timing runtime walltime cputime wall elapsed duration latency delay overhead memory rss",
    "higher": "throughput bandwidth speed speedup efficiency performance",
}


class Unit(NamedTuple):
    name: str  # a base unit, or else as printed
    scale: Decimal = Decimal(1)  # how many of it the printed unit is
    better: Better = "unknown"

    @property
    def is_rate(self) -> bool:
        return self.better == "higher"

    @property
    def is_known(self) -> bool:
        return self.name in ("s", "B", "%", "pb") or self.is_rate


def _time(name: str) -> Decimal | None:
    singular = name.lower().removesuffix("s")  # but `uss` and `mss` are no plurals
    return _TIMES.get(name.lower()) or (None if singular.endswith("s") else _TIMES.get(singular))


def _prefix(match: re.Match[str]) -> Decimal:
    return Decimal(_PREFIXES[match["prefix"] or ""])


def _time_per_time(amount_s: Decimal, per_s: Decimal) -> Better:
    """One of the two is simulated: the one that no run could last, if there is such."""
    if per_s < min(amount_s, Decimal(1)):
        return "lower"  # hours/ns
    is_tiny = amount_s < 1 and (per_s > 1 or amount_s < Decimal("1e-6"))  # ns/day
    return "higher" if is_tiny or amount_s >= max(per_s, _TIMES["day"]) else "unknown"  # years/day


def _quotient(text: str, amount: str, per: list[str]) -> Unit:
    seconds, amount_s = next(filter(None, map(_time, per)), None), _time(amount)
    if amount_s and seconds:
        return Unit(text, better=_time_per_time(amount_s, seconds))
    if amount_s:
        is_per_item = len(per) == 1 and per[0].isalpha()  # as in ns/op
        return Unit("s", amount_s, "lower") if is_per_item else Unit(text, better="lower")
    if not seconds:
        return Unit(
            text, better="higher" if any(map(_CYCLES.fullmatch, per)) else parse_unit(amount).better
        )
    for pattern, base in ((_BYTES, "B/s"), (_COUNTED, "1/s")):
        if len(per) == 1 and (match := pattern.fullmatch(amount)):
            return Unit(base, _prefix(match) / seconds, "higher")
    return Unit(text, better="higher")


@functools.lru_cache(maxsize=256)
def parse_unit(printed: str) -> Unit:
    text = printed.strip(" \t[]().,;:")
    if len(text) > _LONGEST_UNIT:
        return Unit(text[:_LONGEST_UNIT])
    text += ")" * (text.count("(") > text.count(")"))
    if seconds := _time(text):
        return Unit("s", seconds, "lower")
    if match := _BYTES.fullmatch(text):
        return Unit("B", _prefix(match), "lower")
    if match := _FREQUENCY.fullmatch(text):
        return Unit("1/s", _prefix(match), "higher")
    if _PER_SECOND.fullmatch(text):
        return Unit(text, better="higher")
    if _CYCLES.fullmatch(text):
        return Unit(text, better="lower")
    slashed = re.sub(r"[ *·]*([^\W\d]+)(\^?-1|⁻¹)$", r"/\1", text)
    amount, *per = re.split(r"\s*/\s*|(?:^|[ _-])per[ _-]", slashed, flags=re.IGNORECASE)
    factors = [factor for divisor in per for factor in re.split("[ *·]+", divisor.strip("()"))]
    return _quotient(text, amount, factors) if per else Unit(text)


def _of_words(words: list[str]) -> Better:
    *before, last = words or [""]
    if "per" in before[1:]:
        at = words.index("per", 1)
        own, divided = (
            _of_words(words[:at]),
            parse_unit("/".join((words[at - 1], *words[at + 1 :]))),
        )
        return own if own != "unknown" and not _time(words[at - 1]) else divided.better
    if seconds := _time(last):  # the unit of a time, or of a rate whose stroke was left out
        plain = {way for way, names in _NAMES.items() if set(before) & set(names.split())}
        if before[-1:] and re.fullmatch("[kmgt]i?b", before[-1]):
            return "higher"
        is_a_time = seconds < 1 or last == "seconds"
        return plain.pop() if len(plain) == 1 else "lower" if is_a_time and not plain else "unknown"
    if re.fullmatch("[kmgtp]flops", last):
        return "higher"
    by_unit = parse_unit(last).better if last != "ops" else "unknown"
    return next((way for way, names in _NAMES.items() if last in names.split()), by_unit)


def words_of(name: str) -> list[str]:
    """In lower case, whatever the style: `elapsedMs`, `GPUTime`, `rows/sec`."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z][a-zA-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{3})", " ", name)
    spaced = re.sub(
        r"(?i)(time|elapsed|duration|latency)(?=([mun]s|secs?|seconds)\b)", r"\1 ", spaced
    )
    return re.findall(r"[^\W_]+", spaced.replace("/", " per ").lower())


@functools.lru_cache(maxsize=256)
def direction(name: str, unit: str) -> Better:
    """From the unit, or else from a name that ends plainly: `solve_time`, `GFLOPS`, `rows/sec`."""
    if (better := parse_unit(unit).better) != "unknown":
        return better
    words = words_of(name)
    while words and _STATISTIC.fullmatch(words[-1]) and words[-2:-1] != ["per"]:
        words.pop()
    return _of_words(words)
