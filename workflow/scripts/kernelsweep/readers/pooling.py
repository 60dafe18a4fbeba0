"""Gather the runs of imported logs into cells."""

import os
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace

from kernelsweep.model.recipe import Cell
from kernelsweep.model.results import CellResult
from kernelsweep.model.run import Log, Run
from kernelsweep.readers.details import told_apart
from kernelsweep.readers.tally import Tally

FILE, DEVICE = "file", "device"


def device_of(run: Run | CellResult) -> str:
    return " + ".join(filter(None, run.hardware.values()))


def with_defaults(logs: list[Log], defaults: Mapping[str, str]) -> list[Log]:
    """For those of the axes that any run has."""
    used = {a: v for a, v in defaults.items() if any(a in r.axes for log in logs for r in log.runs)}

    def filled(run: Run) -> Run:
        return replace(run, axes=run.axes | {a: v for a, v in used.items() if a not in run.axes})

    return [replace(log, runs=list(map(filled, log.runs))) for log in logs] if used else logs


def _labelled(logs: list[Log], pools: bool, keeps_apart: bool) -> list[tuple[str, Run]]:
    """Runs of different files or devices stay apart, under an axis that says so."""
    runs, files = [(log.path, run) for log in logs for run in log.runs], defaultdict(set)
    for path, run in runs:
        files[frozenset(run.axes.items()), device_of(run)].add(path)
    by_file = not pools and any(len(paths) > 1 for paths in files.values())
    by_file |= keeps_apart and len(logs) > 1
    by_device = len({device_of(run) for _, run in runs if run.hardware}) > 1
    common = os.path.commonpath([os.path.dirname(os.path.abspath(log.path)) for log in logs])
    labelled = []
    for log in logs:
        has_several = len({device_of(run) for run in log.runs if run.hardware}) > 1
        for run in log.runs:
            more = {DEVICE: device_of(run)} if by_device and (has_several or not by_file) else {}
            if by_file or (not (run.axes or more) and len(logs) > 1):
                more[FILE] = os.path.relpath(log.path, common)
            # A table may have a column of such a name.
            more = {
                f"log {a}" if a in run.axes and not run.failure else a: v for a, v in more.items()
            }
            labelled.append(replace(run, axes=run.axes | more) if more else run)
    return list(zip((path for path, _ in runs), told_apart(labelled), strict=True))


def _cell(axes: Cell, runs: list[tuple[str, Run]]) -> CellResult:
    """A metric that only some of the runs have is kept beside the rounds."""
    tally, lines = Tally(CellResult(axes, hardware=runs[0][1].hardware)), defaultdict(list)
    shared = set.intersection(*({value.metric for value in run.values} for _, run in runs))
    extras = []
    for path, run in runs:
        values = [value for value in run.values if value.metric in shared]
        tally.add(run if len(values) == len(run.values) else replace(run, values=values))
        for value in values:
            lines[value.metric.name].append(value.line)
        others = [value for value in run.values if value.metric not in shared] + run.extras
        extras += [] if run.failure else [(path, value) for value in others]
    sources = [path for path, _ in runs]
    return tally.result(sources=sources, lines=dict(lines), extras=extras)


def cells_of(logs: list[Log], pools: bool, keeps_apart: bool = False) -> list[CellResult]:
    """Each cell gets every axis that any run has, blank if it lacks one."""
    found = defaultdict[Hashable, list[tuple[str, Run]]](list)
    for path, run in _labelled(logs, pools, keeps_apart):
        if not (run.values or run.failure or run.skipped):
            run = replace(run, values=run.extras[:1], extras=run.extras[1:])
        outcome = (path, run.failure) if run.failure else run.skipped or run.values[0].metric
        found[frozenset(run.axes.items()), device_of(run), outcome].append((path, run))
    blank = {axis: "" for runs in found.values() for axis in runs[0][1].axes}
    return [_cell({**blank, **runs[0][1].axes}, runs) for runs in found.values()]
