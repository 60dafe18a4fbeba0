"""`rev: A..B`, and how a search for changes builds on the stretches that it has examined."""

import contextlib
import os
from pathlib import Path

from kernelsweep.model.attempt import Header
from kernelsweep.model.recipe import AxisValue, Cell
from kernelsweep.store.attempts import Damaged, attempts_of, read_header, time_of
from kernelsweep.suites.command import git
from kernelsweep.suites.settings import SettingError

MOST_COMMITS = 2000


def _headers(results: Path, benchmark: str) -> list[Header]:
    """The newest whole one of each group, oldest first."""
    by_folder = dict[str, Header]()
    for attempt in sorted(attempts_of(results, benchmark), key=time_of, reverse=True):
        if (folder := os.path.dirname(attempt)) not in by_folder:
            with contextlib.suppress(Damaged):
                by_folder[folder] = read_header(results / attempt)
    return list(reversed(by_folder.values()))


def stored_stretches(results: Path, benchmark: str) -> list[list[Cell]]:
    """The cells of each search for changes, oldest first."""
    searches = (h for h in _headers(results, benchmark) if not h.goal or h.goal.find == "changes")
    return [[cell.axes for cell in header.cells] for header in searches]


def commits_in(text: str, folder: Path, results: Path, benchmark: str) -> dict[str, str]:
    """With their subjects. Where the repository is gone, the commits that are stored stand in."""
    first, _, last = text.partition("..")
    try:
        commits = git.first_parents(folder, first, last, MOST_COMMITS + 1)
    except git.GitError as error:
        is_gone = not any((one / ".git").exists() for one in (folder.resolve() / "x").parents)
        headers = _headers(results, benchmark) if is_gone else []
        stored = [cell.axes.get("rev") for header in headers for cell in header.cells]
        if not any(stored):
            raise SettingError(
                "matrix.rev", f"git cannot read {text!r} in {folder.resolve()}: {error}."
            ) from None
        return {str(commit): "" for commit in stored if commit}
    if len(commits) > MOST_COMMITS:
        raise SettingError(
            "matrix.rev", f"{text} has more than {MOST_COMMITS:,} commits. Start later."
        )
    return commits


def in_stretches(group: list[Cell], axis: str, stored: list[list[Cell]]) -> list[list[Cell]]:
    """Those that are stored, and between and after them new ones. Each starts with the last cell of the one before."""

    def plain(cell: Cell) -> Cell:
        return {name: value for name, value in cell.items() if name in group[0]}

    places: dict[AxisValue, int] = {cell[axis]: place for place, cell in enumerate(group)}
    ends = {}
    for cells in stored:
        start = places.get(cells[0].get(axis, ""), len(group))
        if len(cells) > 1 and list(map(plain, cells)) == group[start : start + len(cells)]:
            ends[start] = start + len(cells) - 1
    stretches, start = [], 0
    while start < len(group) - 1:
        end = ends.get(start) or min(
            (later for later in ends if later > start), default=len(group) - 1
        )
        stretches.append(group[start : end + 1])
        start = end
    return stretches or [group]
