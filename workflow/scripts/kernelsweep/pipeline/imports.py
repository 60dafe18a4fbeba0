"""Imported logs become cells and groups, like those that were measured here."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from kernelsweep.analysis.results import About, BenchmarkResults, GroupResults
from kernelsweep.campaign.imports import Import
from kernelsweep.files import atomic, digest
from kernelsweep.layout import PARSED, slug
from kernelsweep.logs.attempt import CellValues
from kernelsweep.logs.files import LogFile, read_log
from kernelsweep.logs.readers import READERS
from kernelsweep.logs.run import Run
from kernelsweep.wording import nearest

_CACHE = TypeAdapter(dict[str, LogFile])


def read_changed(source: Import, parser_key: str) -> list[LogFile]:
    """Only new or changed files are parsed."""
    cache, known = PARSED / f"{slug(source.name)}.imported.json", {}
    with contextlib.suppress(OSError, ValueError):
        known = _CACHE.validate_json(cache.read_bytes())
    stamps = {digest(file, repr(source.rules), parser_key): file[0] for file in source.files}
    logs = {
        stamp: known.get(stamp) or read_log(Path(path), source.rules)
        for stamp, path in stamps.items()
    }
    if logs.keys() != known.keys():
        with contextlib.suppress(ValueError), atomic(cache) as file:  # a name that is not UTF-8
            file.write(_CACHE.dump_json(logs))
    return list(logs.values())


def _identity(run: Run) -> tuple[Any, ...]:
    return (*sorted(run.axes.items()), *sorted(run.hardware.items()))


def _device(run: Run) -> str:
    return " + ".join(filter(None, run.hardware.values()))


def _labelled(logs: list[LogFile], pools: bool) -> Iterator[tuple[str, Run, dict[str, str]]]:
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


def _cells(logs: list[LogFile], pools: bool) -> list[CellValues]:
    cells: dict[Any, CellValues] = {}
    latest: dict[Any, CellValues] = {}
    for path, run, axes in _labelled(logs, pools):
        where = (*sorted(axes.items()), *run.hardware.values())
        if not (run.values or run.failure or run.skipped):  # only aggregates
            if where in latest:
                latest[where].extras += [(path, value) for value in run.extras]
                continue
            run.values, run.extras = run.extras[:1], run.extras[1:]
        key = (
            where,
            run.failure and (path, run.failure),
            run.skipped,
            tuple(value.metric for value in run.values),
        )
        cell = latest[where] = cells.setdefault(key, CellValues(axes, hardware=run.hardware))
        cell.sources.append(path)
        cell.doubt = cell.doubt or run.doubt
        if run.failure:
            cell.fail(run.failure)
            continue
        cell.add(run)
        cell.extras += [(path, value) for value in run.extras]
        for value in run.values:
            cell.lines.setdefault(value.metric.name, []).append(value.line)
    return list(cells.values())


def _groups(cells: list[CellValues], compare: str | None) -> list[list[CellValues]]:
    groups = defaultdict(list)
    for cell in cells:
        others = frozenset((a, v) for a, v in cell.axes.items() if a != compare and v)
        groups[(others, *cell.hardware.values()) if compare else id(cell)].append(cell)
    return list(groups.values())


def _natural(text: str) -> tuple[int, float]:
    return (0, float(text)) if text.replace(".", "", 1).isdecimal() else (1, 0)


def _benchmark(
    name: str, source: Import, logs: list[LogFile], warnings: list[str]
) -> BenchmarkResults:
    reader = READERS.get(logs[0].format)
    cells = _cells(logs, pools=bool(source.rules.axes) or getattr(reader, "POOLS_FILES", False))
    axes = list(dict.fromkeys(axis for cell in cells for axis in cell.axes))
    for cell in cells:
        cell.axes = {axis: cell.axes.get(axis, "") for axis in axes}
    if source.compare and source.compare not in axes:
        advice = nearest(source.compare, axes) if axes else ""
        warnings.append(
            f"imports.{source.name}.compare: {name} has no axis {source.compare!r}. {advice}"
        )
    default = getattr(reader, "COMPARE", "*")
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
    about = About(
        name, f"import ({logs[0].format})", axes, compare, 0.01, [], source.scaling, paired=False
    )
    return BenchmarkResults(about, [GroupResults(list(group), None) for group in groups], [])


def imported(source: Import, logs: list[LogFile], warnings: list[str]) -> list[BenchmarkResults]:
    """One benchmark for each format among the files."""
    warnings += [
        f"Not imported into {source.name}: {pattern} matches no file."
        for pattern in source.unmatched
    ]
    by_format = defaultdict(list)
    for log in logs:
        if log.problem:
            warnings.append(f"Not imported into {source.name}: {log.path}: {log.problem}.")
        else:
            by_format[log.format].append(log)
    return [
        _benchmark(
            source.name if len(by_format) == 1 else f"{source.name}/{kind}", source, own, warnings
        )
        for kind, own in by_format.items()
    ]
