"""Phrases and numbers for messages."""

import difflib
import errno
import itertools
from collections.abc import Iterable, Sequence
from datetime import datetime

_NEAR = 0.6  # difflib's own cutoff for a likely typing mistake


def nearest(typed: str, valid: Iterable[str]) -> str:
    choices = {name.lower(): name for name in valid}
    close = difflib.get_close_matches(typed.lower(), choices, n=1, cutoff=_NEAR)
    guess = f"Did you mean {choices[close[0]]!r}? " if close else ""
    return f"{guess}Valid: {', '.join(choices.values())}."


def spelt(typed: str | None, names: Iterable[str]) -> str | None:
    """The name that was typed, in whatever letter case."""
    alike = [name for name in names if typed and name.casefold() == typed.casefold()]
    return typed if typed in alike else next(iter(alike), None)


def disk_problem(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk or its quota is full. Free some space and run again; results/builds can be deleted"
    return f"cannot use {error.filename}: {error.strerror}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def reused(times: Sequence[str], groups: int) -> str:
    """`times` says when each reused group was measured, in UTC, as ISO 8601 with or without its marks."""
    if not times:
        return ""
    ends = dict.fromkeys(
        f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M}" for time in (min(times), max(times))
    )
    return f"Reused {len(times):,} of {count(groups, 'group')}, measured {' to '.join(ends)} UTC."


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def prefixed(where: str, sentence: str) -> str:
    return f"{where}: {sentence}" if where else sentence


def format_duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 100
        else f"{seconds / 60:.0f} min"
        if seconds < 6000
        else f"{seconds / 3600:.1f} h"
    )


def format_bytes(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if abs(size) < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def spans(numbers: Iterable[int]) -> str:
    """As Linux lists CPUs: 0-3,8."""
    runs = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    ends = ([number for _, number in run] for _, run in runs)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in ends)
