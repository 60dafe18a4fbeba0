"""A table of timings as a spreadsheet saves it: a column per metric, or `metric`, `value` and `unit`."""

import csv
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator
from unicodedata import normalize

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.quantities import NUMBER, quantity
from kernelsweep.readers.text import CUT
from kernelsweep.units import parse_unit

MOST_TITLE_LINES = 30
_TIMING = re.compile(
    r"(.*[ _])?(time|timing|wall|walltime|runtime|duration|elapsed|latency|throughput)"
)
_WITH_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]|(.+?)(?:[ _]in)?[ _/]\s*(\w+)|()(\w{3,})")
_RARELY_A_UNIT = re.compile("(?i)min|h|ps|yrs?|(day|week|year)s?")
_NOT_AXES = {
    "", "run", "repeat", "repetition", "round", "trial", "sample", "note", "notes", "comment", "comments",
    "remark", "remarks", "unit", "source", "line", "resolution", "load", "gpu_clock_mhz",
    "date", "timestamp", "status",
}  # fmt: skip
_WHOLE = re.compile(r"\d+([.,]0)?|[1-9]\d{0,2}([,' \u00a0\u202f]\d{3})+")
_TOTALS = {"total", "sum", "mean", "average"}
_FAILED = re.compile(
    r"(?i)fail(ed|ure)?|error|crash(ed)?|time[d_ -]*out|oom|dnf|killed|cancell?ed|#.*[!?]"
)
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none"}


def _metric(title: str) -> tuple[str, str] | None:
    """The name and the unit, if the column holds measurements."""
    if match := _WITH_UNIT.fullmatch(title):
        name, unit = (part for part in match.groups() if part is not None)
        base = parse_unit(unit)
        # A size in bytes is what was asked for, and `min` is a statistic more often than minutes.
        is_measured = (
            base.name == "s" or base.is_rate or (base.name == "B" and "mem" in name.lower())
        )
        if is_measured and (match[2] or not _RARELY_A_UNIT.fullmatch(unit)):
            return name.lower() or "time", unit
    return (title.lower(), "") if _TIMING.fullmatch(title.lower()) else None


def _header(line: str) -> tuple[str, list[str]] | None:
    options = [
        (
            d,
            [
                cell.strip()
                for cell in next(csv.reader([line], delimiter=d, skipinitialspace=True), [])
            ],
        )
        for d in ",;\t|"
    ]
    delimiter, titles = max(options, key=lambda option: len(option[1]))
    is_long = {"value", "unit"} <= {title.lower() for title in titles}
    is_title = sum(map(bool, titles)) < 2 and not re.fullmatch(
        r"\w+\s*([(\[].*)?", line.strip(delimiter)
    )
    return (delimiter, titles) if not is_title and (is_long or any(map(_metric, titles))) else None


def _plain_numbers(cells: list[str]) -> list[str]:
    """A column has one decimal mark, so one clear value settles 1,234 and 1.234 for the rest."""
    cells = [
        re.sub(r"(?<=\d)[ '](?=\d{3})", "", normalize("NFKC", cell)).replace("\u2212", "-")
        for cell in cells
    ]
    for mark, grouping in (",.", ".,"):
        not_three_after = rf"[\d{grouping}]*[{mark}](\d{{1,2}}|\d{{4,}})"
        no_group_before = rf"(0|\d{{4,}}|\d+[{grouping}]\d{{3}})[{mark}]\d+"
        clear = rf"[+-]?({not_three_after}|{no_group_before})([eE].*)?"
        if any(re.fullmatch(clear, cell) for cell in cells):
            grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{mark}]\d*)?")
            return [
                (cell.replace(grouping, "") if grouped.fullmatch(cell) else cell).replace(mark, ".")
                for cell in cells
            ]
    return cells


def _labels(cells: list[str]) -> list[str]:
    """As a pivot table groups them: by value if all are whole numbers, else whatever their letter case."""
    if all(_WHOLE.fullmatch(cell) for cell in cells if cell):
        return [re.sub(r"[.,]0$|\D", "", cell) for cell in cells]
    spellings: dict[str, str] = {}
    for spelling, _ in Counter(cells).most_common():
        spellings.setdefault(spelling.casefold(), spelling)
    return [spellings[cell.casefold()] for cell in cells]


def _rows(lines: Lines, delimiter: str, names: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Without blank rows, notes and repeated headers."""
    number = 0

    def texts() -> Iterator[str]:
        nonlocal number
        for number, line in lines:  # noqa: B007
            yield f"{line}\n"

    for row in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True):
        cells = [" ".join(cell.split()) for cell in row]
        if not any(cells) or cells[0].startswith("#") or [c.lower() for c in cells] == names:
            continue
        if any(cells[len(names) :]):
            raise Unreadable(
                f"line {number} has {len(cells)} columns, and the header {len(names)}. Quote any decimal comma"
            )
        if any(cell.endswith("\n") and delimiter in cell for cell in row):
            raise Unreadable(f"a quote before line {number} is not closed")
        is_note = cells[0] and not any(cells[1:]) and any(names[1:])
        if not is_note:
            yield number, cells + [""] * (len(names) - len(cells))


def _value(name: str, text: str, unit: str, line: int) -> Value:
    """A cell may have a unit of its own."""
    own = re.fullmatch(rf"({NUMBER})\s*([^\W\d]\D*)", text)
    return quantity(name, own[1], own[2], line) if own else quantity(name, text, unit, line)


def _weigh_open_end(run: Draft, column: list[str], line: int) -> None:
    """Many whole files lack their last line end, so the other rows' decimals must say if this one is cut."""
    *others, last = (len(cell.partition(".")[2]) for cell in column if cell)
    message = (
        f"line {line} has no line end, so its last number may be cut short; add one if it is whole"
    )
    if (len(others) > 1 and last < min(others) == max(others)) or column[-1].endswith(
        tuple(".eE+-")
    ):
        run.failure = Failure(Cause.INCOMPLETE, message)
    elif not (last and set(others) == {last}):
        run.doubt = message


def _sums_up(runs: list[Draft]) -> bool:
    """Whether the last row is the sum or the mean of the others, since a kernel may be named `sum` too."""
    *above, last = runs
    for total in last.values[:1]:
        parts = [
            value.number for run in above for value in run.values if value.metric == total.metric
        ]
        wholes = (sum(parts), sum(parts) / len(parts)) if len(parts) > 1 else ()
        return any(math.isclose(total.number, whole, rel_tol=0.005) for whole in wholes)
    return True


def read(lines: Lines) -> Iterator[Draft]:
    open_line = 0  # the last one, if it has no line end

    def unmarked() -> Iterator[tuple[int, str]]:
        nonlocal open_line
        for number, line in lines:
            open_line = number if line.endswith(CUT) else 0
            yield number, line.removesuffix(CUT)

    rest = unmarked()
    first_lines = (line for _, line in itertools.islice(rest, MOST_TITLE_LINES))
    found = next(
        filter(
            None, (_header(normalize("NFKC", line)) for line in first_lines if len(line) < 10_000)
        ),
        None,
    )
    if not found:
        return
    delimiter, titles = found
    names = [title.lower() for title in titles]
    rows = list(_rows(rest, delimiter, names))
    is_long = {"value", "unit"} <= set(names)
    if is_long:
        metrics = {names.index("value"): ("value", "")}
    else:
        metrics = {i: metric for i, title in enumerate(titles) if (metric := _metric(title))}
    if rows and all(parse_unit(rows[0][1][column]).is_known for column in metrics):
        units = rows.pop(0)[1]  # in a row of their own
        metrics = {column: (name, units[column]) for column, (name, _) in metrics.items()}
    numbers = {column: _plain_numbers([cells[column] for _, cells in rows]) for column in metrics}
    labels = {
        name: _labels([cells[column] for _, cells in rows])
        for column, name in enumerate(names)
        if column not in metrics and name not in _NOT_AXES and not (is_long and name == "metric")
    }
    runs: dict[object, Draft] = {}
    for index, (number, cells) in enumerate(rows):
        row = dict(zip(names, cells, strict=False))
        axes = {name: column[index] for name, column in labels.items() if column[index]}
        key = (*axes.items(), row["round"]) if is_long and "round" in row else number
        run = runs.setdefault(key, Draft(axes=axes))
        if number == open_line and (last := max(i for i, c in enumerate(cells) if c)) in metrics:
            _weigh_open_end(run, numbers[last], number)
        for column, (name, unit) in metrics.items() if not run.failure else ():
            name, text = (is_long and row.get("metric")) or name, numbers[column][index]
            try:
                if _FAILED.fullmatch(text):
                    run.failure = Failure(Cause.CRASH, f"line {number} says {text!r}")
                elif text.lower() not in _MISSING:
                    run.values.append(_value(name, text, unit or row.get("unit", ""), number))
            except Unreadable as error:
                raise Unreadable(f"line {number}, column {titles[column]!r}: {error}") from None
        if _FAILED.fullmatch(row.get("status", "")):
            run.failure = Failure(Cause.CRASH, f"line {number} says {row['status']!r}")
        if cells[0].lower().rstrip(":") in _TOTALS and not is_long and _sums_up([*runs.values()]):
            del runs[key]
    yield from runs.values()


# It has no markers, and is tried on whatever no other reader knows.
READER = Format(read, markers=(), compare="*", priority=-140)
