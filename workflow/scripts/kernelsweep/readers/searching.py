"""Run a user's regular expression over a text of any length, within a time limit."""

import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

import regex

from kernelsweep.model.failure import Unreadable
from kernelsweep.readers.text import Text

_REACH = 2**16  # how many characters a match can span, where one chunk meets the next
_AROUND = 40  # characters on each side of a value, to see if its number goes on
_BASE_S, _PER_CHARACTER_S = 2, 2e-6


class Match(NamedTuple):
    groups: dict[str, str]  # `value` is the group of that name, or else the first, or else all
    line: int  # of the value
    open_group: str | None  # the one that reaches the end of a file, and so may be cut short
    before: str  # the value. Here and after it, a comma that the pattern matches is a blank
    after: str


def group_names(pattern: str) -> list[str]:
    """But for one that stands in for `value`."""
    numbers = regex.compile(pattern).groupindex
    return [name for name, number in numbers.items() if number > 1 or "value" in numbers]


def _around(match: regex.Match[str], group: int) -> tuple[str, str]:
    text, (start, end) = match.string, match.span()
    first, last = match.span(group) if match[group] else (start, start)
    before = text[max(0, start - _AROUND) : start] + text[start:first].replace(",", " ")
    after = text[last:end].replace(",", " ") + text[end : end + _AROUND]
    return before[-_AROUND:], after[:_AROUND]


def matches(pattern: str, text: Text) -> Iterator[Match]:
    compiled = regex.compile(pattern, regex.MULTILINE)
    value = compiled.groupindex.get("value", min(1, compiled.groups))
    window, start, line = "", 0, 1  # `line` is that of window[start]
    for chunk, following in itertools.pairwise(itertools.chain(text.chunks(), [None])):
        window += chunk or ""
        end = len(window) - _REACH * (following is not None)
        limit_s = _BASE_S + _PER_CHARACTER_S * len(window)
        deadline, found = time.process_time() + limit_s, []
        try:
            for match in compiled.finditer(window, start, timeout=limit_s):
                if match.start() > end:
                    break
                if time.process_time() > deadline:
                    raise TimeoutError
                groups, open_group = match.groupdict("") | {"value": match[value] or ""}, None
                if text.may_be_cut and following is None and match.end() == len(window):
                    ends = {"value": value, **compiled.groupindex}.items()
                    open_group = next((n for n, i in ends if match.end(i) == len(window)), None)
                own_line = line + window.count("\n", start, max(match.start(value), match.start()))
                found.append(Match(groups, own_line, open_group, *_around(match, value)))
                line, start = line + window.count("\n", start, match.end()), match.end()
        except TimeoutError:
            raise Unreadable(
                f"the pattern '{pattern}' is too slow on this text, and was stopped after {limit_s:.0f} s."
                " Start it with ^ or with a fixed word"
            ) from None
        yield from found
        line, start = line + window.count("\n", start, max(start, end)), max(start, end)
        window, start = window[max(0, start - _REACH) :], min(start, _REACH)


def first_match(pattern: str, text: Text) -> Match | None:
    return next(matches(pattern, text), None)
