"""A table of timings: a column for each metric, or the long form with `metric`, `value` and `unit`."""

import contextlib
import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.columns import (
    FAILED,
    MISSING,
    Column,
    Role,
    columns_of,
    has_failed,
    is_timing,
)
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.numbers import is_number
from kernelsweep.readers.patterns import MAY_BE_CUT
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.sheet import MOST_TITLE_LINES, Sheet, read_sheet
from kernelsweep.units import parse_unit, words_of
from kernelsweep.wording import count, nearest

_WHOLE = re.compile(r"\d+([.,]0)?|[1-9]\d{0,2}([,' ]\d{3})+")
_STATISTIC = re.compile(
    r"(mean|average|avg|median|min(imum)?|max(imum)?|total|sum|st(an)?d[\w. ]{0,15}):?"
)
_TOTALS = {"total", "sum", "mean", "average"}
_Told = Mapping[str, str | Column]  # a role or a unit, by the title in lower case
_LONG_FORM: _Told = {
    "value": Column(Role.METRIC, "value"),
    "unit": Column(Role.UNIT, ""),
    **dict.fromkeys(
        ("metric", "round", "resolution", "load", "gpu_clock_mhz", "source", "line"), "ignore"
    ),
}


def _is_long(titles: list[str]) -> bool:
    return {"value", "unit"} <= {title.lower() for title in titles}


def _is_header(told: _Told, titles: list[str]) -> bool:
    given = list(filter(None, titles))
    if told.keys() & {title.lower() for title in titles} or _is_long(titles):
        return True
    is_a_heading = len(given) == 1 and not re.fullmatch(r"\w+\s*([(\[].*)?", given[0])
    is_data = 2 * sum(map(is_number, given)) >= len(given) or any(len(t) > 80 for t in given)
    return not (is_a_heading or is_data) and any(map(is_timing, given))


def _why_not(first_lines: Lines) -> Iterator[Draft]:
    """If the lines look like a table all the same."""
    with contextlib.suppress(Unreadable):
        sheet = read_sheet(first_lines, lambda titles: sum(map(bool, titles)) > 1)
        if sheet and sheet.rows and all(any(map(is_number, cells)) for _, cells in sheet.rows):
            titles = ", ".join(sheet.titles)[:200]
            if any(map(is_number, sheet.titles)):
                yield Draft(note="it is a table with no header. Add a row of titles")
            else:
                yield Draft(
                    note=f"no title names a time or a rate ({titles}). Give one a unit under `columns`"
                )


def _labels(cells: list[str], has_decimal_commas: bool) -> list[str]:
    """As a pivot table groups them: by value if all are whole numbers, else whatever their letter case."""
    if all(_WHOLE.fullmatch(c.replace(".", ",") if has_decimal_commas else c) for c in cells if c):
        return [re.sub(r"[.,]0$|\D", "", cell) for cell in cells]
    spellings: dict[str, str] = {}
    for spelling, _ in Counter(cells).most_common():
        spellings.setdefault(spelling.casefold(), spelling)
    return [spellings[cell.casefold()] for cell in cells]


def _weigh_open_end(run: Draft, column: list[str], line: int) -> None:
    """Many whole files lack their last line end, so the other rows' decimals must say if this one is cut."""
    *others, last = (len(re.sub(r"^.*[.,]|^[^.,]*$", "", cell)) for cell in column if cell)
    if (len(others) > 1 and last < min(others) == max(others)) or column[-1][-1] in ".eE+-":
        run.failure = Failure(Cause.INCOMPLETE, MAY_BE_CUT.format(line))
    elif not (last and set(others) == {last}):
        run.doubt = MAY_BE_CUT.format(line)


def _sums_up(runs: list[Draft]) -> bool:
    """Whether the last row is the sum or the mean of the others, since a kernel may be named `sum` too."""
    *above, last = runs
    for total in last.values[:1]:
        parts = [v.number for run in above for v in run.values if v.metric == total.metric]
        wholes = (sum(parts), sum(parts) / len(parts)) if len(parts) > 1 else ()
        return any(math.isclose(total.number, whole, rel_tol=0.005) for whole in wholes)
    return True


def _summaries(rows: list[tuple[int, list[str]]]) -> int:
    """How many rows at the end hold statistics of the others. A kernel may be named `max` too."""
    names = [cells[0].lower() for _, cells in rows]
    last = list(itertools.takewhile(_STATISTIC.fullmatch, reversed(names)))
    is_clear = all(map(is_number, names[: -len(last)])) or any("dev" in name for name in last)
    return len(last) * (is_clear and len(last) < len(names))


class TimingTable:
    def __init__(self, sheet: Sheet, told: _Told) -> None:
        self._sheet, self._is_long = sheet, _is_long(sheet.titles)
        self._names, self._rows = [title.lower() for title in sheet.titles], sheet.rows
        self._units = [""] * len(self._names)
        first = self._rows[0][1] if self._rows else []
        timings = [
            cell for title, cell in zip(sheet.titles, first, strict=False) if is_timing(title)
        ]
        if timings and all(
            parse_unit(cell).is_known for cell in timings
        ):  # units in a row of their own
            self._units, self._rows = first, self._rows[1:]
        self.notes = []
        if last := _summaries(self._rows):
            self.notes.append(
                f"the rows from line {self._rows[-last][0]} are left out, as they sum up the others"
            )
            self._rows = self._rows[:-last]
        known = _LONG_FORM if self._is_long else {}
        self.columns = columns_of(
            sheet.titles, [cells for _, cells in self._rows], {**known, **told}
        )
        if self.columns[0].role is Role.AXIS and not self._is_long:
            self._fill_down()
        order = [*told, *known]

        def rank(index: int) -> tuple[object, ...]:
            """The first is the headline: what the user named first, or else a time or a rate."""
            name, column = self._names[index], self.columns[index]
            is_a_timing = is_timing(sheet.titles[index])
            return (
                order.index(name) if name in order else len(order),
                not column.is_judged,
                not is_a_timing,
            )

        self._metrics = sorted(self._having(Role.METRIC), key=rank)
        self._unit_at = {index: self._unit_column(index) for index in self._metrics}

    def _fill_down(self) -> None:
        """A spreadsheet saves merged cells as one value and then blanks."""
        merged = [(a, b) for (_, a), (_, b) in itertools.pairwise(self._rows) if not b[0]]
        if merged and self._rows[0][1][0]:
            self.notes.append(f"each blank under {self._sheet.titles[0]} takes the value above it")
            for above, cells in merged:
                cells[0] = above[0]

    def _having(self, role: Role) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column.role is role]

    def _unit_column(self, index: int) -> int | None:
        """`time_unit` is that of each title with `time` in it, and a bare `unit` that of each timing."""
        column, title = self.columns[index], self._sheet.titles[index]
        for other in sorted(self._having(Role.UNIT), key=lambda i: -len(self.columns[i].name)):
            about = set(self.columns[other].name.split())
            is_general = about <= {"time"} and (column.is_judged or is_timing(title))
            if not column.unit and (is_general or (about and about <= set(words_of(title)))):
                return other
        return None

    def _value(self, index: int, cells: list[str], number: int) -> Value:
        column, unit_at = self.columns[index], self._unit_at[index]
        is_named = self._is_long and "metric" in self._names and self._names[index] == "value"
        name = (is_named and cells[self._names.index("metric")]) or column.name
        unit = self._units[index] or (column.unit if unit_at is None else cells[unit_at])
        try:
            return quantity(name, cells[index], unit, number, **column.declared)
        except Unreadable as error:
            raise Unreadable(
                f"line {number}, column {self._sheet.titles[index]!r}: {error}"
            ) from None

    def _fill(self, run: Draft, number: int, cells: list[str]) -> None:
        failed = [
            i for i in self._having(Role.STATUS) if has_failed(self._sheet.titles[i], cells[i])
        ]
        failed += [i for i in self._metrics if FAILED.fullmatch(cells[i])]
        last = max(index for index, cell in enumerate(cells) if cell)
        if failed:
            said = f"{self._names[failed[0]]} is " * (not FAILED.fullmatch(cells[failed[0]]))
            run.failure = Failure(Cause.CRASH, f"line {number} says {said}{cells[failed[0]]!r}")
        elif number == self._sheet.open_line and last in self._metrics:
            _weigh_open_end(run, [row[last] for _, row in self._rows], number)
        given = [i for i in self._metrics if cells[i].lower() not in MISSING and not run.failure]
        for index in given:
            if is_timing(self._sheet.titles[index]) and re.fullmatch(r"-1([.,]0*)?", cells[index]):
                run.doubt = f"the -1 on line {number} is taken for a missing value"
            else:
                run.values.append(self._value(index, cells, number))
        if self.columns[self._metrics[0]].is_judged and not any(
            v.metric.better for v in run.values
        ):
            run.values = []  # what is left was only to be shown beside it
        if not (run.values or run.failure or run.doubt or self._is_long):
            run.failure = Failure(Cause.UNREADABLE, f"line {number} has no value")

    def runs(self) -> list[Draft]:
        printed = (cells[index] for _, cells in self._rows for index in self._metrics)
        has_commas = any(re.search(r",(\d\d?|\d{4,})$", cell) for cell in printed)
        labels = {
            self.columns[index].name: _labels([cells[index] for _, cells in self._rows], has_commas)
            for index in self._having(Role.AXIS)
        }
        round_at = self._names.index("round") if self._is_long and "round" in self._names else None
        runs: dict[object, Draft] = {}
        for position, (number, cells) in enumerate(self._rows if self._metrics else ()):
            axes = {name: column[position] for name, column in labels.items() if column[position]}
            key = number if round_at is None else (*axes.items(), cells[round_at])
            self._fill(runs.setdefault(key, Draft(axes=axes)), number, cells)
            is_total = cells[0].lower().rstrip(":") in _TOTALS and not self._is_long
            if is_total and _sums_up([*runs.values()]):
                runs[key] = Draft(note=f"line {number} is left out, as it sums up the others")
        return list(runs.values())

    def roles_in_words(self) -> str:
        def shown(index: int) -> str:
            title, column = self._sheet.titles[index], self.columns[index]
            return (title or f"column {index + 1}") + f" in {column.unit}" * bool(
                column.unit and column.unit not in title
            )

        groups = {
            "metrics": self._metrics,
            "axes": self._having(Role.AXIS),
            "status": self._having(Role.STATUS),
            "units": self._having(Role.UNIT),
            "ignored": [
                i for i in self._having(Role.IGNORE) if self._names[i] and not self._is_long
            ],
        }
        said = (f"{role}: {', '.join(map(shown, own))}" for role, own in groups.items() if own)
        return f"the columns are taken as {'; '.join(said)}. `columns` changes that"


def read(lines: Lines, told: Mapping[str, str] = {}) -> Iterator[Draft]:
    """`told` gives a role or a unit by a column's title."""
    told, rest = {title.lower(): role for title, role in told.items()}, iter(lines)
    first = list(itertools.islice(rest, MOST_TITLE_LINES))
    if not (sheet := read_sheet(itertools.chain(first, rest), functools.partial(_is_header, told))):
        yield from _why_not(first)
        return
    if unknown := sorted(told.keys() - {title.lower() for title in sheet.titles}):
        raise Unreadable(
            f"it has no column {unknown[0]!r}. {nearest(unknown[0], sheet.titles)}"[:-1]
        )
    table = TimingTable(sheet, told)
    if not sheet.rows and len(first) == 1 and len(sheet.titles) > 1:
        yield Draft(note="it has a header and no rows")
    if runs := table.runs():
        yield from runs
        yield from (Draft(note=note) for note in (table.roles_in_words(), *table.notes))
        if left := sheet.passed_over:
            yield Draft(note=f"{count(len(left), 'row')} of remarks left out, from line {left[0]}")


def reader(told: Mapping[str, str]) -> Format:
    """It has no markers, and is tried on whatever no other reader knows."""
    return Format(
        functools.partial(read, told=told), (), compare="*", priority=-140, is_a_log=False
    )


READER = reader({})
