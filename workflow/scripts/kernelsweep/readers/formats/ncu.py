"""Nsight Compute's text: a table per launch, or a summary per kernel."""

import math
import re
from collections.abc import Iterator

from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.numbers import is_number
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.text import CUT

DURATIONS = ("Duration", "gpu__time_duration.sum")
_KERNEL = re.compile(
    r"  (\S.*?)(?: (\(\d+, \d+, \d+\)x\(\d+, \d+, \d+\)))?"
    r", (?:Context \d+, Stream \d+|Device \d+, CC|Block Size \d+, Grid Size \d+)"
)
_STAMP = re.compile(r", \d{4}-\w{3}-\d\d [\d:]{8}$")  # that old releases add
_INVOCATIONS = re.compile(r"Invocations (\d+)$|(\d+) invocations?$")
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")  # it never prints three decimals after a comma


def add_metric(
    run: Draft, name: str, printed: str, unit: str, line: int, section: str = ""
) -> None:
    """A name can come twice, as Memory Throughput does in % and in bytes per second."""
    text = printed.removeprefix("(!)").strip().replace("n/a", "nan")
    if not is_number(text):
        return
    text = text if "." in text or text.startswith("0") else _THOUSANDS.sub("", text)
    value = quantity(name, text, unit, line, better="lower" if name in DURATIONS else None)
    known = {earlier.metric.name: earlier for earlier in run.values}
    for own in (name, f"{name} ({value.metric.unit})", f"{name} ({section or line})"):
        if own not in known:
            run.values.append(value if own == name else value.declared(name=own, better=None))
        if own not in known or known[own].number == value.number:
            return


def _rank(value: Value) -> tuple[bool, bool, int]:
    """A metric that was not collected, as after a misspelling, is no headline."""
    return value.metric.name not in DURATIONS, math.isnan(value.number), value.line


def finished(run: Draft | None) -> Iterator[Draft]:
    if run:
        run.values.sort(key=_rank)
        yield run


def read(lines: Lines) -> Iterator[Draft]:
    run, launches, section, statistics = None, 0, "", [""]
    spans: list[tuple[int, int]] = []
    for number, line in lines:
        if not line.startswith("    ") and (kernel := _KERNEL.match(line)):
            yield from finished(run)
            run, spans = (
                Draft(axes={"kernel": _STAMP.sub("", kernel[1]), "launch": str(launches)}),
                [],
            )
            launches, statistics = launches + 1, [""]
            if invocations := _INVOCATIONS.search(line[-40:]):
                add_metric(run, "Invocations", invocations[1] or invocations[2], "", number)
        elif line.startswith("    Section: "):
            section, spans = line.partition(": ")[2], []
            run = run or Draft(axes={"kernel": "(not named)"})
        elif line.startswith("    ---"):
            spans = [rule.span() for rule in re.finditer("-+", line)]
        elif line.startswith("    Metric Name "):
            titles = re.findall("Minimum|Maximum|Average", line)
            statistics = [f" {title.lower()}" * (title != "Average") for title in titles] or [""]
        elif run and len(spans) > 2 and line.startswith("    ") and not line.endswith(CUT):
            is_in_columns = all(line[end : end + 1] in ("", " ") for _, end in spans)
            if is_in_columns and spans[-1][0] < len(line) <= spans[-1][1]:
                name, unit, *printed = (line[start:end].strip() for start, end in spans)
                for statistic, text in zip(statistics, printed, strict=False):
                    add_metric(run, name + statistic, text, unit, number, section)
    yield from finished(run)


READER = Format(read, markers=("    Section: ", "==PROF=="), priority=-100)
