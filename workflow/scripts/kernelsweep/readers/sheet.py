"""A table as a spreadsheet saves it: any separator, a title on top, blank rows and notes."""

import csv
import itertools
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from unicodedata import normalize

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.run import Lines
from kernelsweep.readers.text import CUT

MOST_TITLE_LINES = 30
_LONGEST_HEADER = 10_000
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


@dataclass(frozen=True)
class Sheet:
    titles: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line, and a cell for each title
    open_line: int  # the last one, if it has no line end
    passed_over: list[int]  # lines that are commented out, or have text in their first cell alone


def split_header(line: str) -> tuple[str, list[str]]:
    """Its separator, and its titles."""
    line = normalize("NFKC", line)
    options = {d: next(csv.reader([line], delimiter=d, skipinitialspace=True), []) for d in ",;\t|"}
    delimiter = max(options, key=lambda d: len(options[d]))
    return delimiter, _tidy(options[delimiter])


def in_any_style(title: str) -> tuple[str, ...]:
    """Markers for a title that a spreadsheet may have restyled."""
    spelt = {title, title.replace("_", " ")}
    return tuple(
        {
            style(own)
            for own in spelt
            for style in (str, str.lower, str.upper, str.title, str.capitalize)
        }
    )


def _tidy(row: list[str]) -> list[str]:
    return [
        " ".join((cell if cell.isascii() else cell.translate(_FULL_WIDTH)).split()) for cell in row
    ]


def read_sheet(lines: Lines, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    rest, number, open_line = iter(lines), 0, 0
    first = (line for _, line in itertools.islice(rest, MOST_TITLE_LINES))
    split = (split_header(line.removesuffix(CUT)) for line in first if len(line) < _LONGEST_HEADER)
    delimiter, titles = next((found for found in split if is_header(found[1])), ("", []))
    if not titles:
        return None

    def texts() -> Iterator[str]:
        nonlocal number, open_line
        for number, line in rest:
            open_line = number if line.endswith(CUT) else 0
            yield line.removesuffix(CUT) + "\n"

    names, rows, passed_over = [title.lower() for title in titles], [], []
    for row in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True):
        if open_line and row and row[-1].endswith("\n"):
            raise Unreadable(f"a quote on or before line {number} is not closed")
        cells = _tidy(row)
        is_a_rule = not "".join(cells).strip("-:=+")
        if is_a_rule or [c.lower() for c in cells] == names:
            continue
        if re.match(r"#(?!\d)", cells[0]):
            passed_over += [number] * (len(cells) == len(names) > 1)  # a row that is commented out
            continue
        if any(cells[len(names) :]):
            raise Unreadable(
                f"line {number} has {len(cells)} columns, and the header {len(names)}. Quote any decimal comma"
            )
        if any(cell.endswith("\n") and delimiter in cell for cell in row):
            raise Unreadable(f"a quote before line {number} is not closed")
        if cells[0] and not any(cells[1:]) and any(names[1:]):
            passed_over.append(number)
        else:
            rows.append((number, (cells + [""] * len(names))[: len(names)]))
    return Sheet([titles[0].lstrip("# ") or titles[0], *titles[1:]], rows, open_line, passed_over)


def read_export(lines: Lines, needed: set[str], others: Collection[str] = ()) -> Sheet | None:
    """A tool's table. The titles that are named here get the tool's spelling back."""

    def restored(titles: list[str]) -> list[str]:
        plain = (title.lower().replace(" ", "_") for title in titles)
        return [p if p in needed or p in others else t for p, t in zip(plain, titles, strict=True)]

    if not (sheet := read_sheet(lines, lambda titles: needed <= set(restored(titles)))):
        return None
    rows = [row for row in sheet.rows if row[1][0].lower() != "total" or row is not sheet.rows[-1]]
    return replace(sheet, titles=restored(sheet.titles), rows=rows)
