"""The `imports` of a configuration: which files, and how to read them."""

import glob
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from kernelsweep.layout import RESULTS
from kernelsweep.model.metric import ImportRules
from kernelsweep.model.requests import Import
from kernelsweep.suites.metric_settings import Metrics, compiled, reading_of
from kernelsweep.suites.settings import Section, SettingError, Values, blank_as_mapping, lower_case


class ImportSettings(Section):
    files: Annotated[Values, Field(min_length=1)]
    metrics: Metrics = {}
    axes: Annotated[dict[str, str], BeforeValidator(blank_as_mapping)] = {}
    check: str | None = None
    compare: str | None = None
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
    reading = reading_of(settings.metrics, settings.check)
    for rule in reading.rules:
        if rule.file or not rule.pattern:
            raise SettingError(
                f"metrics.{rule.name}", "an import's metrics are patterns, or one reader's name."
            )
    for axis, pattern in settings.axes.items():
        compiled(pattern, f"axes.{axis}")
    rules = ImportRules(reading.reader, reading.rules, settings.axes, settings.check)
    return Import(
        name, rules, settings.compare, settings.scaling, *find_files(settings.files, results)
    )
