"""A run can print several benchmarks. Each is then a group of its own, under the axis `name`."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from kernelsweep.model.results import CellResult

NAME = "name"
_Label = tuple[tuple[str, str], ...]
NOT_PRINTED = "its output has no benchmark of this name"


def _column(axis: str, taken: Collection[str]) -> str:
    """The user's matrix may have taken the word."""
    while axis in taken:
        axis = f"printed_{axis}"
    return axis


def _labels(
    cells: Sequence[CellResult], taken: Collection[str], own_axes: Collection[str]
) -> list[dict[_Label, CellResult]]:
    """Each cell's benchmarks, by their names and whatever else tells them apart within an output."""
    telling = {NAME} | {
        axis
        for cell in cells
        for part in cell.parts
        for axis, value in part.axes.items()
        if cell.parts[0].axes.get(axis) != value
    }

    def label(part: CellResult) -> _Label:
        in_name = {a: v for a, v in part.axes.items() if a in telling and a not in own_axes}
        name = ", ".join(f"{a}={v}" if a != NAME else str(v) for a, v in in_name.items())
        axes = {NAME: name} | {a: str(v) for a, v in part.axes.items() if a in own_axes}
        return tuple((_column(axis, taken), value) for axis, value in axes.items() if value)

    return [{label(part): part for part in cell.parts} for cell in cells]


def _of_one_name(part: CellResult) -> CellResult:
    """What belongs to the whole run is shown beside each name, but judged only once."""
    own = [metric for metric in part.metrics if metric.per_name]
    shared = [replace(m, better=None, watched=False) for m in part.metrics if not m.per_name]
    return replace(part, metrics=own + shared)


def _of_the_whole_run(part: CellResult) -> CellResult:
    shared = [metric for metric in part.metrics if not metric.per_name]
    return replace(part, metrics=shared, values={m.name: part.values[m.name] for m in shared})


def by_name(
    cells: Sequence[CellResult], taken: Collection[str] = (), own_axes: Collection[str] = ()
) -> list[list[CellResult]]:
    """If each cell prints just one benchmark, those are compared, whatever they call themselves.

    `taken` are the matrix's axes. The printed `own_axes` get columns, and the others are part of the name.
    """
    if not any(cell.parts for cell in cells):
        return [list(cells)]
    labelled = _labels(cells, taken, own_axes)
    names = list(dict.fromkeys(name for parts in labelled for name in parts))
    first = [cell.parts[0] if cell.parts else cell for cell in cells]

    def group(name: _Label, parts: Sequence[CellResult | None]) -> list[CellResult]:
        # A benchmark that is new has no baseline. One that has gone leaves a skipped cell.
        start = next(index for index, part in enumerate(parts) if part)
        return [
            replace(
                cell.with_values_of(part or CellResult({})),
                axes=cell.axes | dict(name),
                skipped=cell.skipped if part else NOT_PRINTED,
            )
            for cell, part in list(zip(cells, parts, strict=True))[start:]
            if part or not cell.is_control
        ]

    if all(len(cell.parts) <= 1 for cell in cells):
        return [group(names[0] if len(names) == 1 else (), first)]
    groups = []
    for name in names:
        own = [
            _of_one_name(parts[name]) if name in parts else None if cell.rounds or parts else cell
            for cell, parts in zip(cells, labelled, strict=True)
        ]
        groups.append(group(name, own))
    whole = list(map(_of_the_whole_run, first))
    if any(metric.watched for part in whole for metric in part.metrics):
        is_headline = any(
            p.metrics[0].watched and not p.metrics[0].per_name for p in first if p.metrics
        )
        groups.insert(0 if is_headline else len(groups), group((), whole))
    return groups
