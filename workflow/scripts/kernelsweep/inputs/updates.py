"""Files that commands read and then write, such as a database. Only a change by someone else counts.

A note is kept of how the last job left each one, and of the state from which our jobs have brought it there.
"""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from kernelsweep.files import digest, locked, write_json
from kernelsweep.layout import CACHE, LOCKS
from kernelsweep.records import load_if_whole


class Updates:
    """Make it before the commands run. Paths are as they are stored, and `real` undoes that."""

    def __init__(self, results: Path, real: Callable[[str], str]) -> None:
        self._results, self._file, self._real = results, results / CACHE / "updates.json", real
        self._origins = {
            path: origin if (now := self._mark(path)) == left else now
            for path, (left, origin) in self._notes().items()
        }

    def _notes(self) -> dict[str, tuple[str, str]]:
        return load_if_whole(dict[str, tuple[str, str]], self._file) or {}

    def _mark(self, path: str) -> str:
        """Not of the content, which may be a secret."""
        with contextlib.suppress(OSError):
            return digest((status := os.stat(self._real(path))).st_size, status.st_mtime_ns)
        return digest()

    def origin(self, path: str) -> str:
        return self._origins.get(path) or self._mark(path)

    def note_as_ours(self, paths: Iterable[str]) -> None:
        if left := {path: self._mark(path) for path in paths}:
            with locked(self._results / LOCKS / "updates"):
                notes = self._notes()
                for path, mark in left.items():  # a job beside this one may have been the first
                    origin = self._origins.setdefault(path, notes.get(path, (mark, mark))[1])
                    notes[path] = (mark, origin)
                write_json(self._file, notes)
