"""Nsight Compute's text: a table per launch, or a summary per kernel."""

import re
from collections.abc import Iterator

from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.quantities import NUMBER, quantity
from kernelsweep.readers.text import CUT

DURATIONS = ("Duration", "gpu__time_duration.sum")
_KERNEL = re.compile(
    r"  (\S.*?)(?: (\(\d+, \d+, \d+\)x\(\d+, \d+, \d+\)))?, (?:Context \d+, Stream \d+|Device \d+, CC)"
)
_INVOCATIONS = re.compile(r"Invocations (\d+)$")


def metric_value(name: str, printed: str, unit: str, line: int) -> list[Value]:
    text = printed.removeprefix("(!)").strip().replace(",", "").replace("n/a", "nan")
    if not re.fullmatch(NUMBER, text):
        return []
    return [quantity(name, text, unit, line, better="lower" if name in DURATIONS else None)]


def finished(run: Draft | None) -> Iterator[Draft]:
    if run:
        run.values = sorted(
            {v.metric.name: v for v in reversed(run.values)}.values(),
            key=lambda v: (v.metric.name not in DURATIONS, v.line),
        )
        yield run


def read(lines: Lines) -> Iterator[Draft]:
    run, launches = None, 0
    spans: list[tuple[int, int]] = []
    statistics = [""]
    for number, line in lines:
        if not line.startswith("    ") and (kernel := _KERNEL.match(line)):
            yield from finished(run)
            run, spans, launches = (
                Draft(axes={"kernel": kernel[1], "launch": str(launches)}),
                [],
                launches + 1,
            )
            if invocations := _INVOCATIONS.search(line):
                run.values += metric_value("Invocations", invocations[1], "", number)
        elif line.startswith("    ---"):
            spans = [rule.span() for rule in re.finditer("-+", line)]
        elif run and len(spans) > 2 and len(line) == spans[-1][1] and not line.endswith(CUT):
            name, unit, *printed = (line[start:end].strip() for start, end in spans)
            if name == "Metric Name":
                statistics = [
                    "" if title in ("Average", "Metric Value") else f" {title.lower()}"
                    for title in printed
                ]
            for statistic, text in zip(statistics, printed, strict=False):
                run.values += metric_value(name + statistic, text, unit, number)
    yield from finished(run)


READER = Format(read, markers=("    Section: ", "==PROF=="), priority=-100)
