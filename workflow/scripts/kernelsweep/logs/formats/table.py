"""A table of timings as a spreadsheet saves it: a column per metric, or `metric`, `value` and `unit`."""

import csv
import itertools
import re
from collections.abc import Iterator

from kernelsweep.logs.quantities import NUMBER, parse_unit, quantity
from kernelsweep.logs.run import Lines, Run, Unreadable
from kernelsweep.logs.text import CUT

MARKERS = ()  # it is tried on whatever no other reader knows
COMPARE = "*"  # its first axis

MOST_TITLE_LINES = 30
_TIMING = re.compile(
    r"(.*[ _])?(time|timing|wall|walltime|runtime|duration|elapsed|latency|throughput)"
)
_WITH_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]|(.+?)(?:[ _]in)?[ _/]\s*(\w+)|()(\w{3,})")
_NOT_AXES = {
    "run",
    "repeat",
    "repetition",
    "round",
    "trial",
    "sample",
    "",
    "unit",
    "source",
    "line",
    "resolution",
    "load",
    "gpu_clock_mhz",
}
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none"}


def _metric(title: str) -> tuple[str, str] | None:
    """The name and the unit, if the column holds measurements."""
    if match := _WITH_UNIT.fullmatch(title):
        name, unit = (part for part in match.groups() if part is not None)
        try:
            base = parse_unit(unit)[0]
            # A size in bytes is what was asked for, and `min` is a statistic more often than minutes.
            if (base.endswith("s") or (base == "B" and "mem" in name.lower())) and (
                match[2] or unit.lower() not in ("min", "h")
            ):
                return name.lower() or "time", unit
        except Unreadable:
            pass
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
        re.sub(r"(?<=\d)[ '\u00a0\u202f](?=\d{3})", "", cell).replace("\u2212", "-")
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


def read(lines: Lines) -> Iterator[Run]:
    rest = ((number, line.removesuffix(CUT)) for number, line in lines)
    found = next(
        filter(
            None,
            (
                _header(line)
                for _, line in itertools.islice(rest, MOST_TITLE_LINES)
                if len(line) < 10_000
            ),
        ),
        None,
    )
    if not found:
        return
    delimiter, titles = found
    names = [title.lower() for title in titles]
    rows = []
    for number, line in rest:
        cells = [
            cell.strip()
            for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        ]
        if any(cells[len(titles) :]):
            raise Unreadable(
                f"line {number} has {len(cells)} columns, and the header {len(titles)}. Quote any decimal comma"
            )
        is_note = line.startswith("#") or (
            sum(map(bool, cells)) == 1 < sum(map(bool, titles)) and cells[0]
        )
        is_total = (
            cells
            and cells[0].lower().rstrip(":") in ("total", "sum", "mean", "average")
            and names[0] != "metric"
        )
        if (
            any(cells)
            and not is_note
            and not is_total
            and [cell.lower() for cell in cells] != names
        ):
            rows.append((number, cells + [""] * (len(titles) - len(cells))))
    is_long = {"value", "unit"} <= set(names)
    metrics = (
        {names.index("value"): ("value", "")}
        if is_long
        else {i: m for i, title in enumerate(titles) if (m := _metric(title))}
    )
    numbers = {column: _plain_numbers([cells[column] for _, cells in rows]) for column in metrics}
    runs: dict[object, Run] = {}
    for index, (number, cells) in enumerate(rows):
        row = dict(zip(names, cells, strict=False))
        axes = {
            n: cells[i]
            for i, n in enumerate(names)
            if i not in metrics
            and n not in _NOT_AXES
            and cells[i]
            and not (is_long and n == "metric")
        }
        key = (*axes.items(), row["round"]) if is_long and "round" in row else number
        run = runs.setdefault(key, Run(axes=axes))
        for column, (name, unit) in metrics.items():
            text = numbers[column][index]
            if text.lower() in _MISSING:
                continue
            own = (
                re.fullmatch(rf"({NUMBER})\s*([^\W\d].*)", text)
                if not re.fullmatch(NUMBER, text)
                else None
            )
            try:
                run.values.append(
                    quantity(
                        row.get("metric") or name if is_long else name,
                        own[1] if own else text,
                        own[2] if own else unit or row.get("unit", ""),
                        number,
                    )
                )
            except Unreadable as error:
                raise Unreadable(f"line {number}, column {titles[column]!r}: {error}") from None
    yield from runs.values()
