"""Printed numbers in any locale. What `11,790` or `17.276` means is settled once for a whole file."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from decimal import Decimal, InvalidOperation
from typing import TypeVar

from kernelsweep.model.failure import Unreadable

_Result = TypeVar("_Result")
_OTHER = {".": ",", ",": "."}
# By decimal mark. Commas group in threes, or as in India: 12,34,567.
_FORMS = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d*+)?|\d*+(\.\d*+)?(e[+-]?\d+)?)"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+(,\d*+)?|\d*+(,\d*+)?(e[+-]?\d+)?)"),
}
_PLAIN = re.compile(r"[\d.,+e-]*")
_SPACED = re.compile(r"(?<=\d)[ '\u2019](?=\d{3})")
_EXPONENT = re.compile(r"(?<=[\d.,]) ?[dDE](?=[+-]?\d)")  # also Fortran's 1.0D-3


def _readings(printed: str) -> tuple[str, list[str]]:
    """The tidied text, and each decimal mark with which it is a number."""
    text = printed.strip().removesuffix(",")
    if not _PLAIN.fullmatch(text):
        text = _EXPONENT.sub("e", _SPACED.sub("", text))
    return text, [mark for mark, form in _FORMS.items() if form.fullmatch(text)]


def is_number(printed: str) -> bool:
    text, marks = _readings(printed)
    return bool(marks and text.strip("+-.,e")) or text.lower().lstrip("+-") in ("nan", "inf")


def _ambiguous(printed: str) -> str:
    name = "comma" if "," in printed else "point"
    return (
        f"the {name} in {printed!r} could be a decimal point or group thousands."
        " Say `decimal: comma` or `decimal: point`"
    )


class _Evidence:
    """What a file's clear numbers show of its decimal mark."""

    def __init__(self, given: str | None, has_one_writer: bool) -> None:
        self._given, self._points_may_group = given, has_one_writer
        self._marks = defaultdict[str, set[str]](set)  # by metric
        self._open: dict[tuple[str, bool], tuple[str, int]] = {}
        self._settled: dict[tuple[str, bool], str] = {}

    def mark_of(self, text: str, marks: list[str], metric: str, line: int) -> str:
        if len(marks) == 1:
            self._marks[metric].add(marks[0])
            self._points_may_group |= marks[0] == "," and "." in text
            return marks[0]
        self._open.setdefault((metric, "," in text), (text, line))
        return self._given or self._settled.get((metric, "," in text), ".")

    def settle(self) -> bool:
        """Returns whether a number has been read with the wrong mark."""
        everywhere = set[str]().union(*self._marks.values())
        for (metric, has_comma), (text, line) in () if self._given else self._open.items():
            own = self._marks[metric]
            marks = own or everywhere or ({",", "."} if has_comma else {"."})
            # A C program prints 12.345 beside the commas of a tool that follows the locale.
            is_weak = marks == {","} and not (has_comma or own or self._points_may_group)
            if len(marks) > 1 or is_weak:
                raise Unreadable(f"line {line}, {metric}: {_ambiguous(text)}")
            self._settled[metric, has_comma] = min(marks)
        return "," in self._settled.values()


_evidence = ContextVar[_Evidence | None]("evidence", default=None)


def in_one_locale(
    read: Callable[[], _Result], given: str | None, has_one_writer: bool = True
) -> _Result:
    """`read` parses all of a file's numbers. It is called again if a later one corrects an earlier."""
    token = _evidence.set(evidence := _Evidence(given, has_one_writer))
    try:
        result = read()
        return read() if evidence.settle() else result
    finally:
        _evidence.reset(token)


def parse_number(printed: str, metric: str = "", line: int = 0) -> Decimal:
    text, marks = _readings(printed)
    if marks and ("," in text or "." in text):
        if evidence := _evidence.get():
            marks = [evidence.mark_of(text, marks, metric, line)]
        elif len(marks) > 1 and "," in text:
            raise Unreadable(_ambiguous(text))
        text = text.replace(_OTHER[marks[0]], "").replace(",", ".")
    try:
        if (number := Decimal(text)).is_snan():
            raise InvalidOperation
        return number
    except InvalidOperation:
        raise Unreadable(f"{printed[:40]!r} is not a number") from None
