"""Find the attempt that counts for a job, and parse it only if it or its reader has changed."""

import contextlib
import functools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelsweep.files import digest, read_json, write_json
from kernelsweep.layout import PARSED, RAW
from kernelsweep.logs.attempt import CellValues, GroupReading
from kernelsweep.logs.reading import Reading
from kernelsweep.measure import store

_HEADER_FIELDS = (
    "budget_s",
    "started",
    "host",
    "slurm_job",
    "exclusive",
    "project_commit",
    "machine",
)


@dataclass(frozen=True)
class ParsedAttempt:
    path: Path
    header: dict[str, Any]
    cells: list[CellValues]

    def cells_for(self, wanted: list[dict[str, Any]]) -> list[CellValues]:
        by_axes = {frozenset(cell.axes.items()): cell for cell in self.cells}
        return [by_axes[frozenset(axes.items())] for axes in wanted]


def _parse(path: Path, reading: Reading) -> dict[str, Any]:
    header, samples = store.read_attempt(path)
    del header["machine"]["tools"]
    group = GroupReading(header, reading)
    for sample in samples:
        group.add(sample)
    return {
        "header": {name: header[name] for name in _HEADER_FIELDS},
        "cells": [cell.to_json() for cell in group.cells],
    }


class Attempts:
    def __init__(self, code_key: str, may_write: bool = True) -> None:
        self._code_key = code_key
        self._may_write = may_write
        self.stored = functools.cache(store.attempts_of)
        self._by_keys = functools.cache(self._index)

    def _index(self, benchmark: str) -> dict[tuple[str, str], list[Path]]:
        index = defaultdict(list)
        for path in self.stored(benchmark):
            for keys in store.keys_of(path):
                index[keys].append(path)
        return index

    def parse(self, path: Path, reading: Reading) -> ParsedAttempt:
        status = path.stat()
        stamp = digest(self._code_key, repr(reading), status.st_size, status.st_mtime_ns)
        cache = (PARSED / path.relative_to(RAW)).with_suffix(".json")
        parsed = {}
        with contextlib.suppress(OSError, ValueError):
            parsed = read_json(cache)
        if parsed.get("stamp") != stamp:
            parsed = _parse(path, reading) | {"stamp": stamp}
            if self._may_write:
                write_json(cache, parsed)
        return ParsedAttempt(
            path, parsed["header"], [CellValues.from_json(cell) for cell in parsed["cells"]]
        )

    def latest(self, request: dict[str, Any], reading: Reading) -> ParsedAttempt | None:
        """The latest complete attempt. Attempts are never pooled."""
        paths = self._by_keys(request["benchmark"]).get(
            (request["key"], request["machine_key"]), []
        )
        for path in sorted(paths, key=lambda path: path.name, reverse=True):
            with contextlib.suppress(store.Damaged):  # the parse stage names it
                return self.parse(path, reading)
        return None
