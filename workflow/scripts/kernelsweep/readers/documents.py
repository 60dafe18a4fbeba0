"""The JSON documents in a text. Each number keeps its printed digits and its line."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, Self

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.numbers import is_number
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.sheet import Sheet
from kernelsweep.readers.text import CUT, MOST_JSON_CHARACTERS

_NUMBER = r"-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?"
_NO_NUMBER = r"-?\b(?i:nan|inf(?:inity)?)\b(?:\(ind\))?"  # as C's printf writes them
_TOKEN = re.compile(rf'"({_NUMBER})"(?!\s*+:)|"(?:[^"\\]++|\\.)*+"?|({_NUMBER}|{_NO_NUMBER})')
_TAG = {"#line", "#text"}
_MOST_LINES_BEFORE = 10_000


class Printed(str):
    line = 0

    @classmethod
    def at(cls, text: str, line: int) -> Self:
        printed = cls(text)
        printed.line = line
        return printed


def _revived(fields: Any) -> Any:
    return Printed.at(fields["#text"], fields["#line"]) if fields.keys() == _TAG else fields


_DECODER = json.JSONDecoder(object_hook=_revived, strict=False)


def _tagged(number: int, line: str) -> str:
    def tag(token: re.Match[str]) -> str:
        text = token[1] or token[2]
        return f'{{"#line":{number},"#text":"{text}"}}' if text else token[0]

    return _TOKEN.sub(tag, line.removesuffix(CUT)).strip()


def _from_the_first_start(lines: Lines, starts: str) -> list[tuple[int, str]]:
    kept, size = list[tuple[int, str]](), 0
    for number, line in lines:
        if kept or line.lstrip().startswith(tuple(starts)):
            kept.append((number, line))
            if (size := size + len(line)) > MOST_JSON_CHARACTERS:
                raise Unreadable("a JSON file may have 64 MiB at most")
    return kept


def _decoded(rows: list[str], first: int) -> tuple[Any, int]:
    """The document that starts this row, or None, and the row to go on with.

    It tries ever more rows, since each error costs a scan of all the text that it was given.
    """
    count = 1
    while True:
        text = "\n".join(rows[first : first + count])
        try:
            document, end = _DECODER.raw_decode(text)
            last = first + text.count("\n", 0, end)
            rows[last] = text[end:].partition("\n")[0].lstrip()
            return document, last
        except json.JSONDecodeError as error:
            if error.pos < len(text) or first + count >= len(rows):
                return None, first + max(1, error.lineno - 1)
        except RecursionError:
            return None, first + count
        count *= 8


def documents(lines: Lines, starts: str = "{") -> Iterator[tuple[int, Any]]:
    """Each that starts a line or follows another, with that line. A damaged one is None."""
    kept = _from_the_first_start(lines, starts)
    rows, row = [_tagged(number, line) for number, line in kept], 0
    while row < len(rows):
        if rows[row].startswith(tuple(starts)) and not rows[row].startswith('{"#line"'):
            number, (document, row) = kept[row][0], _decoded(rows, row)
            yield number, document
        else:
            row += 1


def holds_json(lines: Lines) -> tuple[bool, Lines]:
    """For a tool that exports tables too. Returns the lines, to be read from their start."""
    rest, seen = iter(lines), []
    for number, line in itertools.islice(rest, _MOST_LINES_BEFORE):
        seen.append((number, line))
        if line.lstrip().startswith("{"):
            return True, itertools.chain(seen, rest)
    return False, itertools.chain(seen, rest)


def exports(lines: Lines, key: str) -> Iterator[tuple[dict[str, str], Any]]:
    """A tool's documents, which have this key, each with the details that tell it from the others."""
    count = 0
    for number, document in documents(lines):
        if document is None:
            raise Unreadable(f"the JSON from line {number} is cut short or damaged")
        if key in document:
            yield {"document": str(count := count + 1)}, document


def as_documents(sheet: Sheet | None) -> Iterator[dict[str, Any]]:
    """Each row of a tool's table, as its JSON would have it."""
    for number, cells in sheet.rows if sheet else ():
        assert sheet
        if number == sheet.open_line and is_number(cells[-1]):
            cells = [*cells[:-1], ""]  # it may be cut short
        printed = (Printed.at(cell, number) if is_number(cell) else cell for cell in cells)
        yield dict(zip(sheet.titles, printed, strict=True))


def value_of(name: str, printed: Any, unit: str, **declared: object) -> list[Value]:
    """The value in a list, which is empty if the JSON holds no number there."""
    if not isinstance(printed, Printed):
        return []
    return [quantity(name, printed.removesuffix("(ind)"), unit, printed.line, **declared)]
