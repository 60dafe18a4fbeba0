"""Imported logs become benchmarks, with groups like those that were measured here."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kernelsweep.model.recipe import AxisValue
from kernelsweep.model.requests import Import
from kernelsweep.model.results import (
    PREVIOUS,
    BenchmarkInfo,
    BenchmarkResult,
    CellResult,
    GroupResult,
    Parsed,
)
from kernelsweep.model.run import Log
from kernelsweep.readers.pooling import DEVICE, FILE, cells_of, device_of, with_defaults
from kernelsweep.readers.registry import installed_readers, reader_named
from kernelsweep.readers.wide import COLUMN, by_column
from kernelsweep.units import direction
from kernelsweep.wording import count, nearest, spelt

MOST_NOTES = 5
_SAME_ANSWER = 0.01  # relative; single precision moves a mean matrix element far less
_EARLIER = ("old", "before", "base", "baseline")


def _groups(
    cells: list[CellResult], compare: str | None, spans_machines: bool = False
) -> list[list[CellResult]]:
    if not compare:
        return [[cell] for cell in cells]
    groups, free = defaultdict(list), (compare, DEVICE if spans_machines else None)
    for cell in cells:
        others = frozenset((a, v) for a, v in cell.axes.items() if a not in free and v)
        groups[(others, *(() if spans_machines else cell.hardware.values()))].append(cell)
    found = []
    for own in groups.values():  # a value that ran on several machines has a partner on each
        is_plain = len({c.axes[compare] for c in own}) == len(
            {(c.axes[compare], *c.hardware.values()) for c in own}
        )
        found += [own] if is_plain else _groups(own, compare)
    return found


def _across_machines(groups: list[list[CellResult]]) -> list[str]:
    mixed = [
        names
        for own in groups
        if len(names := list(dict.fromkeys(filter(None, map(device_of, own))))) > 1
    ]
    if not mixed:
        return []
    example = " against ".join(mixed[0])
    return [f"In {count(len(mixed), 'group')}, the cells ran on different hardware: {example}."]


def _with_answers_checked(group: list[CellResult], metric: str | None) -> list[CellResult]:
    """A change that computes something else is no speed-up."""
    answers = [value for cell in group for value in cell.values.get(metric or "", ())]
    if not answers or math.isclose(min(answers), max(answers), rel_tol=_SAME_ANSWER):
        return group
    doubt = (
        f"{metric} runs from {min(answers):.4g} to {max(answers):.4g}, so the cells differ"
        " in what they compute, or in their random numbers"
    )
    return [replace(cell, doubt=cell.doubt or doubt) for cell in group]


def _natural(value: AxisValue) -> tuple[int, float]:
    text = str(value)
    return (0, float(text)) if text.replace(".", "", 1).isdecimal() else (1, 0)


def _in_order(cells: list[CellResult], axis: str) -> list[CellResult]:
    """Numbers rise. Versions such as 1.9 and 1.10, and all else, stay in the order of the logs."""
    is_a_version = any(re.fullmatch(r"\d+\.[1-9]\d*0", str(cell.axes[axis])) for cell in cells)
    return cells if is_a_version else sorted(cells, key=lambda cell: _natural(cell.axes[axis]))


def _values(cells: Iterable[CellResult], axis: str) -> list[str]:
    return list(dict.fromkeys(str(cell.axes[axis]) for cell in cells if cell.axes.get(axis)))


def _is_excluded(cell: CellResult, source: Import) -> bool:
    return any(
        all(
            spelt(str(cell.axes.get(spelt(axis, cell.axes) or "")), values)
            for axis, values in selection.items()
        )
        for selection in source.exclude
    )


def _compared(source: Import, kind: str, cells: list[CellResult]) -> str | None:
    axes = list(cells[0].axes)
    holding = (axis for axis in axes if spelt(source.against, _values(cells, axis)))
    if named := spelt(source.compare, axes) or next(holding, None):
        return named
    default = reader_named(kind).compare if kind in installed_readers() else "*"
    is_numeric = {axis: all(_natural(c.axes[axis])[0] == 0 for c in cells) for axis in axes}
    candidates = sorted(axes, key=is_numeric.__getitem__) if default == "*" else [default]
    varying = (a for a in (*candidates, FILE) if a in axes and len({c.axes[a] for c in cells}) > 1)
    return next((axis for axis in varying if len(_groups(cells, axis)) < len(cells)), None)


def _notes(logs: Sequence[Log], cells: list[CellResult]) -> list[str]:
    files = defaultdict(list)
    for log in logs:
        for note in log.notes:
            files[note].append(log.path)
    notes = [
        f"In {first}{f' and {count(len(others), FILE)} more' * bool(others)}, {note}."
        for note, (first, *others) in files.items()
    ]
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [
            f"`kernelsweep parse` shows {count(len(notes) - MOST_NOTES, 'more note')}."
        ]
    if pooled := [own for cell in cells if len(own := list(dict.fromkeys(cell.sources))) > 1]:
        notes.append(
            f"Several files are samples of one cell ({count(len(pooled), 'time')}), such as"
            f" {pooled[0][0]} and {pooled[0][1]}. An entry under `axes` would keep them apart."
        )
    return notes


def _benchmark(
    name: str, source: Import, logs: list[Log], cells: list[CellResult], answer: str | None
) -> BenchmarkResult:
    axes, compare = list(cells[0].axes), _compared(source, logs[0].format, cells)
    is_asked = bool(source.compare or source.against) and compare in (
        *source.rules.axes,
        FILE,
        DEVICE,
    )
    groups = [_with_answers_checked(own, answer) for own in _groups(cells, compare, is_asked)]
    numeric = [a for a in axes if a != compare and all(_natural(c.axes[a])[0] == 0 for c in cells)]
    groups.sort(key=lambda group: [_natural(group[0].axes[axis]) for axis in numeric])
    against = compare and (spelt(source.against, _values(cells, compare)) or source.against)
    if compare and not against:  # a glob gives new before old
        against = next(filter(None, (spelt(w, _values(cells, compare)) for w in _EARLIER)), None)
    if compare and against and against.lower() == PREVIOUS:
        against = PREVIOUS
        groups = [_in_order(own, compare) for own in groups]
    about = BenchmarkInfo(
        name, f"import ({logs[0].format})", axes, compare, 0.01, [], source.scaling, paired=False
    )
    about = replace(about, against=against, notes=_across_machines(groups) + _notes(logs, cells))
    return BenchmarkResult(about, [GroupResult(group) for group in groups])


def _led_by(headline: str | None, cell: CellResult) -> CellResult:
    name = spelt(headline, cell.values)
    first = [
        replace(m, better=m.better or direction(m.name, m.unit))
        for m in cell.metrics
        if m.name == name
    ]
    return replace(cell, metrics=first + [m for m in cell.metrics if m.name != name])


def _compares_columns(source: Import, logs: list[Log]) -> bool:
    """Whether `compare` says so, or `against` names one, and neither can mean an axis."""
    if not (source.compare or source.against):
        return False
    runs = [run for log in logs for run in log.runs]
    if source.compare:
        return bool(spelt(source.compare, [COLUMN])) and all(COLUMN not in r.axes for r in runs)
    titles = {value.metric.name for run in runs for value in run.values}
    values = {value for run in runs for value in run.axes.values()}
    return bool(spelt(source.against, titles)) and not spelt(source.against, values)


def _slips(source: Import, cells: list[CellResult]) -> Iterator[str]:
    """Keys that name what no log has."""
    axes = list(dict.fromkeys(axis for cell in cells for axis in cell.axes))
    wanted: list[tuple[str, str | None, list[str]]] = [
        ("exclude", axis, values)
        for selection in source.exclude
        for axis, values in selection.items()
    ]
    metrics = list(dict.fromkeys(name for cell in cells for name in cell.values))
    if source.headline and not spelt(source.headline, metrics):
        yield f"headline: no log has {source.headline!r}. {nearest(source.headline, metrics[:40])}"
    baseline = [source.against] if source.against and source.against.lower() != PREVIOUS else []
    wanted += [("compare", source.compare, []), ("against", source.compare, baseline)]
    for key, typed, values in wanted:
        axis = spelt(typed, axes)
        if typed and not axis and key != "against":
            yield f"{key}: {source.name} has no axis {typed!r}. {nearest(typed, axes) if axes else ''}"
            continue
        known = [value for name in ([axis] if axis else axes) for value in _values(cells, name)]
        for value in (value for value in values if not spelt(value, known)):
            yield f"{key}: no log has {axis or 'the value'} {value!r}. {nearest(value, known[:40])}"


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
    name, benchmarks, every = source.name or "logs", [], []  # `kernelsweep parse` gives no name
    for kind, own in by_format.items():
        reader = reader_named(kind) if kind in installed_readers() else None
        pools = source.rules.axes or (reader and reader.pools_files)
        is_asked = source.rules.axes or source.compare or source.against
        keeps_apart = getattr(reader, "is_one_experiment", False) and not is_asked
        own = with_defaults(own, getattr(reader, "unless_told", {}))
        own = by_column(own) if _compares_columns(source, own) else own
        cells = [_led_by(source.headline, cell) for cell in cells_of(own, bool(pools), keeps_apart)]
        every += cells
        if kept := [cell for cell in cells if not _is_excluded(cell, source)]:
            own_name = name if len(by_format) == 1 else f"{name}/{kind}"
            answer = getattr(reader, "answer", None)
            benchmarks.append(_benchmark(own_name, source, own, kept, answer))
    slips = [*_slips(source, every), *["exclude: it leaves no cell."] * (not benchmarks)]
    return Parsed(benchmarks, warnings + [f"imports.{name}.{slip}" for slip in slips if every])
