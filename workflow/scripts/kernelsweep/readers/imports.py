"""Imported logs become cells and groups, like those that were measured here."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from kernelsweep.model.recipe import AxisValue, Cell
from kernelsweep.model.requests import Import
from kernelsweep.model.results import (
    BenchmarkInfo,
    BenchmarkResult,
    CellResult,
    GroupResult,
    Parsed,
)
from kernelsweep.model.run import Log, Run, Value
from kernelsweep.readers.registry import installed_readers, reader_named
from kernelsweep.readers.tally import Tally
from kernelsweep.wording import nearest


def _identity(run: Run) -> Hashable:
    return (*sorted(run.axes.items()), *sorted(run.hardware.items()))


def _device(run: Run) -> str:
    return " + ".join(filter(None, run.hardware.values()))


def _labelled(logs: list[Log], pools: bool) -> Iterator[tuple[str, Run, dict[str, str]]]:
    """Runs of different files or devices stay apart, under an axis that says so."""
    files = defaultdict(set)
    for log in logs:
        for run in log.runs:
            files[_identity(run)].add(log.path)
    by_file = not pools and any(len(paths) > 1 for paths in files.values())
    devices = {_device(run) for log in logs for run in log.runs if run.hardware}
    common = os.path.commonpath([os.path.dirname(os.path.abspath(log.path)) for log in logs])
    for log in logs:
        for run in log.runs:
            axes = dict(run.axes)
            if len(devices) > 1 and not by_file:
                axes["device"] = _device(run)
            if by_file or (not axes and len(logs) > 1):
                axes["file"] = os.path.relpath(log.path, common)
            yield log.path, run, axes


def _cell(axes: Cell, runs: list[tuple[str, Run]], extras: list[tuple[str, Value]]) -> CellResult:
    tally = Tally(CellResult(axes, hardware=runs[0][1].hardware))
    lines = defaultdict(list)
    for _, run in runs:
        tally.add(run)
        for value in run.values:
            lines[value.metric.name].append(value.line)
    doubt = next((run.doubt for _, run in runs if run.doubt), None)
    return tally.result(
        sources=[path for path, _ in runs], lines=dict(lines), extras=extras, doubt=doubt
    )


def _cells(logs: list[Log], pools: bool) -> list[CellResult]:
    """Gather runs into cells. Each cell gets every axis that any run has, blank if it lacks one."""
    found: dict[
        Hashable, tuple[dict[str, str], list[tuple[str, Run]], list[tuple[str, Value]]]
    ] = {}
    latest_extras: dict[Hashable, list[tuple[str, Value]]] = {}
    for path, run, axes in _labelled(logs, pools):
        where = (*sorted(axes.items()), *run.hardware.values())
        if not (run.values or run.failure or run.skipped):  # only aggregates
            if where in latest_extras:
                latest_extras[where] += [(path, value) for value in run.extras]
                continue
            run = replace(run, values=run.extras[:1], extras=run.extras[1:])
        metrics = tuple(value.metric for value in run.values)
        key = (where, run.failure and (path, run.failure), run.skipped, metrics)
        _, runs, extras = found.setdefault(key, (axes, [], []))
        runs.append((path, run))
        extras += [] if run.failure else [(path, value) for value in run.extras]
        latest_extras[where] = extras
    blank = {axis: "" for axes, *_ in found.values() for axis in axes}
    return [_cell({**blank, **axes}, runs, extras) for axes, runs, extras in found.values()]


def _groups(cells: list[CellResult], compare: str | None) -> list[list[CellResult]]:
    groups = defaultdict(list)
    for cell in cells:
        others = frozenset((a, v) for a, v in cell.axes.items() if a != compare and v)
        groups[(others, *cell.hardware.values()) if compare else id(cell)].append(cell)
    return list(groups.values())


def _natural(value: AxisValue) -> tuple[int, float]:
    text = str(value)
    return (0, float(text)) if text.replace(".", "", 1).isdecimal() else (1, 0)


def _benchmark(name: str, source: Import, logs: list[Log], warnings: list[str]) -> BenchmarkResult:
    reader = reader_named(logs[0].format) if logs[0].format in installed_readers() else None
    cells = _cells(logs, pools=bool(source.rules.axes or (reader and reader.pools_files)))
    axes = list(cells[0].axes)
    if source.compare and source.compare not in axes:
        advice = nearest(source.compare, axes) if axes else ""
        warnings.append(
            f"imports.{source.name}.compare: {name} has no axis {source.compare!r}. {advice}"
        )
    default = reader.compare if reader else "*"
    numeric = [axis for axis in axes if all(_natural(cell.axes[axis])[0] == 0 for cell in cells)]
    candidates = [
        *(sorted(axes, key=numeric.__contains__) if default == "*" else [default]),
        "file",
    ]
    compare = source.compare if source.compare in axes else None
    compare = compare or next(
        (a for a in candidates if a in axes and len(_groups(cells, a)) < len(cells)), None
    )
    groups = _groups(cells, compare)
    groups.sort(
        key=lambda group: [_natural(group[0].axes[axis]) for axis in numeric if axis != compare]
    )
    about = BenchmarkInfo(
        name, f"import ({logs[0].format})", axes, compare, 0.01, [], source.scaling, paired=False
    )
    return BenchmarkResult(about, [GroupResult(group) for group in groups])


def imported(source: Import, logs: list[Log]) -> Parsed:
    """One benchmark for each format among the files."""
    refused = f"Not imported into {source.name}" if source.name else "Not imported"
    warnings = [f"{refused}: {pattern} matches no file." for pattern in source.unmatched]
    by_format = defaultdict(list)
    for log in logs:
        if log.problem:
            warnings.append(f"{refused}: {log.path}: {log.problem}.")
        else:
            by_format[log.format].append(log)
    name = source.name or "logs"  # `kernelsweep parse` gives none
    benchmarks = [
        _benchmark(name if len(by_format) == 1 else f"{name}/{kind}", source, own, warnings)
        for kind, own in by_format.items()
    ]
    return Parsed(benchmarks, warnings)
