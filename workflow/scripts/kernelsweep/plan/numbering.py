"""Outputs named KEY.N. Asking for a higher N is how a job is made to run again."""

import functools
import os
from pathlib import Path


class Numbering:
    def __init__(self, results: Path) -> None:
        self._results = results
        self._highest = functools.cache(self._list)

    def _list(self, folder: str) -> dict[str, int]:
        names = os.listdir(self._results / folder) if (self._results / folder).is_dir() else []
        parts = (name.rpartition(".") for name in names)
        return dict(sorted((key, int(number)) for key, _, number in parts if number.isdecimal()))

    def _number(self, stem: str) -> int:
        folder, _, key = stem.rpartition("/")
        return self._highest(folder).get(key, 0)

    def last(self, stem: str) -> str | None:
        """The highest that exists."""
        return f"{stem}.{number}" if (number := self._number(stem)) else None

    def following(self, stem: str) -> str:
        return f"{stem}.{self._number(stem) + 1}"
