"""The table with a row for every value. It is by far the largest, so it is gathered by column."""

from typing import Any

import pandas as pd

from kernelsweep.analysis import phases
from kernelsweep.analysis.rows import Row
from kernelsweep.model.results import AttemptSummary, CellResult

COLUMNS = (
    "round",
    "metric",
    "value",
    "unit",
    "resolution",
    "load",
    "gpu_clock_mhz",
    "source",
    "line",
)
_TYPES = {"_cell": int, "round": "Int64", "line": "Int64"} | dict.fromkeys(
    ("metric", "unit", "source"), "category"
)
_TYPES |= dict.fromkeys(("value", "resolution", "load", "gpu_clock_mhz"), float)


class Samples:
    def __init__(self) -> None:
        self._columns: dict[str, list[Any]] = {name: [] for name in ("_cell", *COLUMNS)}

    def _extend(self, count: int, **given: Any) -> None:
        for name, column in self._columns.items():
            value = given.get(name)
            column += value if isinstance(value, list) else [value] * count

    def add(self, number: int, cell: CellResult, attempt: AttemptSummary | None) -> None:
        files = [file for file, n in attempt.rounds_in.items() for _ in range(n)] if attempt else []
        values = cell.values | phases.remainders(cell.values, cell.metrics)
        rounds = cell.round_numbers[: cell.rounds] or list(range(cell.rounds))
        shared: Row = {
            "load": cell.conditions.load or None,
            "gpu_clock_mhz": cell.conditions.gpu_clock_mhz or None,
            "_cell": number,
            "round": rounds,
            "source": [files[number] for number in rounds] if files else cell.sources,
        }
        for metric in (*cell.metrics, *phases.remainder_metrics(cell.metrics)):
            name = metric.name
            own = {
                "value": values[name],
                "resolution": cell.resolutions.get(name) or None,
                "line": cell.lines.get(name),
            }
            self._extend(cell.rounds, metric=name, unit=metric.unit, **own, **shared)
        for source, extra in cell.extras:  # which belong to no round
            own = {
                "value": extra.number,
                "resolution": extra.resolution or None,
                "line": extra.line,
            }
            self._extend(
                1,
                _cell=number,
                metric=extra.metric.name,
                unit=extra.metric.unit,
                source=source,
                **own,
            )

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                name: pd.Series(self._columns.pop(name), dtype=_TYPES[name])
                for name in list(self._columns)
            }
        )
