"""From one benchmark's attempts to the results of its groups."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.analysis.doubts import profile_doubt
from kernelsweep.analysis.names import NAME, by_name
from kernelsweep.analysis.regions import spans_the_regions
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.metric import Reading
from kernelsweep.model.recipe import Cell
from kernelsweep.model.requests import ParseRequest, Receipt, Source, WantedGroup
from kernelsweep.model.results import BenchmarkResult, CellResult, GroupResult, Parsed
from kernelsweep.parsing.attempts import Attempts, by_axes
from kernelsweep.readers.patterns import axes_of
from kernelsweep.records import load_record
from kernelsweep.store.attempts import Damaged, NewerFormat

NOT_MEASURED = Failure(Cause.NOT_MEASURED, "it has not been measured yet")


def _with_profile(timed: CellResult, profiled: CellResult) -> CellResult:
    failure = profiled.failure and Failure(
        profiled.failure.cause, f"its times stand, but profiling failed: {profiled.failure.reason}"
    )
    return replace(
        timed,
        regions=timed.regions or profiled.regions,
        timeline=timed.timeline or profiled.timeline,
        profile=timed.profile or profiled.profile,
        doubt=timed.doubt or profile_doubt(timed, profiled),
        failure=timed.failure or failure,
    )


def _with_own_timer(cell: CellResult, profiled: CellResult) -> CellResult:
    """The regions are set against the timer of their own run, as another run's noise would pass for serial time."""
    if not (cell.regions and cell.metrics and profiled.metrics[:1] == cell.metrics[:1]):
        return cell
    headline, (regions, *_) = cell.metrics[0], cell.regions
    if headline.unit != "s" or headline.name == "wall":
        return cell
    seconds = profiled.values[headline.name][0]
    if seconds > (regions[0].application_s or 0):  # longer than the run, so no clock on the wall
        return cell
    if spans_the_regions(seconds, regions):
        regions = [replace(region, application_s=seconds) for region in regions]
    return replace(cell, regions=[regions], profiled_s=seconds)


def _with_axes(group: GroupResult, axes: list[str]) -> GroupResult:
    cells = [
        replace(cell, axes=cell.axes | {axis: cell.axes.get(axis, "") for axis in axes})
        for cell in group.cells
    ]
    return replace(group, cells=cells)


def parse_benchmark(
    request: ParseRequest, results: Path, failures: Mapping[str, Failure]
) -> Parsed:
    """`failures` says why receipts are missing."""
    attempts = Attempts(results, request.parser_key)
    # An attempt is cached under one reading, which a second one must not push out.
    uncached = Attempts(results, request.parser_key, may_write=False)

    def read(
        source: Source, reading: Reading, cells: list[Cell], store: Attempts = attempts
    ) -> GroupResult:
        attempt, failure = source.attempt, failures.get(source.receipt or "")
        if source.receipt and not failure:
            attempt = load_record(Receipt, results / source.receipt).attempt
        try:
            group = store.parse(attempt, reading) if attempt else GroupResult([])
        except Damaged as damage:
            group, failure = GroupResult([]), Failure(Cause.UNREADABLE, str(damage))
        found = map(by_axes(group.cells), cells) if group.cells else [None] * len(cells)
        return replace(
            group,
            cells=[
                replace(one, axes=cell) if one else CellResult(cell, failure or NOT_MEASURED)
                for cell, one in zip(cells, found, strict=True)
            ],
        )

    own_axes = {axis for rule in request.reading.rules for axis in axes_of(rule)} - {NAME}

    def named(group: GroupResult) -> list[GroupResult]:
        groups = by_name(group.cells, request.about.axes, own_axes)
        return [replace(group, cells=cells, names=len(groups)) for cells in groups]

    def results_of(wanted: WantedGroup) -> list[GroupResult]:
        group = read(wanted.timed, request.reading, wanted.cells)
        cells = [
            CellResult(cell.axes, skipped=reason) if reason else cell
            for cell, reason in zip(group.cells, wanted.skipped, strict=True)
        ]
        first, *others = named(GroupResult(cells, group.machine or wanted.machine, group.attempt))
        cells = first.cells  # a profile is of the whole run, and is shown once
        for profile in wanted.profiles:
            find = by_axes(read(profile.source, profile.reading, profile.cells).cells)
            cells = [_with_profile(c, profiled) if (profiled := find(c.axes)) else c for c in cells]
            if any(cell.regions for cell in cells) and not profile.reading.profiler:
                find = by_axes(read(profile.source, request.reading, profile.cells, uncached).cells)
                cells = [_with_own_timer(c, own) if (own := find(c.axes)) else c for c in cells]
        return [replace(first, cells=cells), *others]

    groups = [group for wanted in request.groups for group in results_of(wanted)]
    shown = {file for group in groups if group.attempt for file in group.attempt.rounds_in}
    earlier, warnings = list[GroupResult](), []
    for attempt in reversed(request.earlier):  # so that a sequel comes before what it continues
        try:
            if f"{results}/{attempt}" not in shown:
                group = attempts.parse(attempt, request.reading)
                shown.update(group.attempt.rounds_in if group.attempt else ())
                earlier += named(group)
        except Damaged as damage:
            warnings.append(f"{damage}, so it is ignored. Restore it from a backup, if any.")
        except NewerFormat as error:
            warnings.append(str(error))
    about = request.about
    every = dict.fromkeys(axis for group in groups for cell in group.cells for axis in cell.axes)
    if printed := [axis for axis in every if axis not in about.axes]:
        about = replace(about, axes=[*about.axes, *printed])
        groups, earlier = ([_with_axes(one, printed) for one in own] for own in (groups, earlier))
    return Parsed([BenchmarkResult(about, groups, earlier[::-1])], list(dict.fromkeys(warnings)))
