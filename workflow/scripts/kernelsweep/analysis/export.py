"""The tables as CSV files."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from kernelsweep.analysis.tables import NUMBERS, Tables, axis_of
from kernelsweep.files import atomic
from kernelsweep.layout import TABLE_NAMES, TABLES

_FORMULA = re.compile(r"[=@\t\r]|[+-](?!\d*\.?\d+([eE][+-]?\d+)?$)")


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running users' text as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_text(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.drop(columns=NUMBERS, errors="ignore")
    frame = frame.rename(columns=lambda name: name if axis_of(name) in frame else axis_of(name))
    if frame.empty:  # as most tables of a campaign are
        return frame.rename(columns=_as_text)
    if "compare" in frame:
        frame["compare"] = frame["compare"].map(axis_of)
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].astype("category").map(_as_text)
    return frame.rename(columns=_as_text)


def write_csv(tables: Tables, results: Path) -> None:
    for name in TABLE_NAMES:
        with atomic(results / TABLES / f"{name}.csv") as file:
            csv_text(tables.frames[name]).to_csv(file, index=False, errors="backslashreplace")
