"""The `imports` of a configuration: which files, and how to read them."""

import glob
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from kernelsweep.layout import RESULTS
from kernelsweep.model.metric import ImportRules
from kernelsweep.model.requests import Import
from kernelsweep.readers.columns import ROLES
from kernelsweep.suites.metric_settings import DecimalMark, Metrics, compiled, reading_of
from kernelsweep.suites.settings import (
    Section,
    Selections,
    SettingError,
    Values,
    blank_as_mapping,
    lower_case,
)
from kernelsweep.units import parse_unit
from kernelsweep.wording import nearest


class ImportSettings(Section):
    files: Annotated[Values, Field(min_length=1)]
    metrics: Metrics = {}
    axes: Annotated[dict[str, str], BeforeValidator(blank_as_mapping)] = {}
    check: str | None = None
    decimal: DecimalMark = None
    columns: Annotated[dict[str, str], BeforeValidator(blank_as_mapping)] = {}
    compare: str | None = None
    against: str | None = None
    headline: str | None = None
    exclude: Selections = []
    scaling: Annotated[Literal["strong", "weak"] | None, BeforeValidator(lower_case)] = None

    @model_validator(mode="before")
    @classmethod
    def _files_alone(cls, fields: Any) -> Any:
        return fields if isinstance(fields, dict) else {"files": fields}


def find_files(patterns: list[str], results: Path) -> tuple[list[tuple[str, int, int]], list[str]]:
    ours, unmatched = results.resolve(), []
    files: dict[Path, tuple[str, int, int]] = {}
    for pattern in patterns:
        expanded = os.path.expanduser(pattern)
        if os.path.exists(expanded):  # a name may hold [ or *
            expanded = glob.escape(expanded) + "/**" * os.path.isdir(expanded)
        paths = [
            path for path in sorted(glob.glob(expanded, recursive=True)) if os.path.isfile(path)
        ]
        for path in paths:
            real, status = Path(path).resolve(), os.stat(path)
            if not real.is_relative_to(ours) or Path(pattern).resolve().is_relative_to(ours):
                files.setdefault(real, (os.path.normpath(path), status.st_size, status.st_ctime_ns))
        unmatched += [] if paths else [pattern]
    return list(files.values()), unmatched


def resolve(name: str, settings: ImportSettings, results: Path = RESULTS) -> Import:
    reading = reading_of(settings.metrics, settings.check, settings.decimal)
    if any(how.file for how in settings.metrics.values()):
        raise SettingError("metrics", "an import's metrics take no `file`: it reads its `files`.")
    if settings.columns and (reading.rules or reading.reader not in (None, "csv")):
        raise SettingError("columns", "it is for tables, which are read without `metrics`.")
    for title, role in settings.columns.items():
        if role.lower() not in ROLES and not parse_unit(role).is_known:
            advice = f"{nearest(role, ROLES)} Or give a unit, such as ms or GB/s."
            raise SettingError(f"columns.{title}", f"there is no role {role!r}. {advice}")
    for axis, pattern in settings.axes.items():
        compiled(pattern, f"axes.{axis}")
    rules = ImportRules(
        reading.reader,
        reading.rules,
        settings.axes,
        settings.check,
        reading.decimal,
        settings.columns,
    )
    files, unmatched = find_files(settings.files, results)
    return Import(
        name,
        rules,
        settings.compare,
        settings.scaling,
        files,
        unmatched,
        settings.against,
        settings.exclude,
        settings.headline,
    )
