"""An import's own axes. One that has several values in a file divides it into sections."""

import bisect
from collections.abc import Collection, Mapping
from pathlib import Path

from kernelsweep.model.failure import Unreadable
from kernelsweep.readers.searching import first_match, matches
from kernelsweep.readers.text import Text


class Sections:
    def __init__(self, patterns: Mapping[str, str], path: Path, text: Text) -> None:
        self._order, self.fixed = list(patterns), dict[str, str]()
        self._changing: dict[str, list[tuple[int, str]]] = {}  # each value, with its first line
        for axis, pattern in patterns.items():
            named = first_match(pattern, Text(path.name)) or first_match(pattern, Text(str(path)))
            starts: list[tuple[int, str]] = []
            for match in [named] if named else matches(pattern, text):
                if not (match.open_group or (starts and starts[-1][1] == match.groups["value"])):
                    starts.append((match.line, match.groups["value"]))
            if len(starts) > 1:
                self._changing[axis] = starts
            elif starts:
                self.fixed[axis] = starts[0][1]
        self.missing = [a for a in patterns if a not in self.fixed and a not in self._changing]

    def _index(self, axis: str, line: int) -> int:
        return bisect.bisect(self._changing[axis], line, key=lambda start: start[0]) - 1

    def at(self, line: int) -> dict[str, str]:
        """The changing axes, as they were last printed on or above this line."""
        return {a: own[max(0, self._index(a, line))][1] for a, own in self._changing.items()}

    def require_values(self, lines: Collection[int]) -> None:
        """Unless the values fill the sections, it cannot be told which belongs to which."""
        for axis, starts in self._changing.items():
            if lines and {self._index(axis, line) for line in lines} != set(range(len(starts))):
                (first_line, first), (line, other), *_ = starts
                raise Unreadable(
                    f"the axis {axis} has several values ({first!r} on line {first_line}, {other!r} on line {line}),"
                    " and not each is followed by its result. Narrow its pattern, or make it a named group"
                    " in the metric's"
                )
