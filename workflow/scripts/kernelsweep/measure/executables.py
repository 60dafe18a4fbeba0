"""Move a user's executables in memory between rounds.

A file's code stays on the same physical pages for as long as it is cached, and those decide which
cache sets it competes for. Left alone, that luck would be the same in every round, like a real difference.
"""

import contextlib
import mmap
import os
import random
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from kernelsweep.files import temporary_name
from kernelsweep.model.sample import Program

MOST_SHARE = 0.1  # of a job's time, so very large programs move only now and then
_MOST_SPACER_PAGES = 256


def is_executable(path: Path) -> bool:
    """A program or a shared library, by its ELF header."""
    if not os.path.isfile(path):
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.read(18)
        return start[:4] == b"\x7fELF" and start[16:] in (b"\2\0", b"\3\0")
    return False


def _spacer() -> mmap.mmap:
    """Holds the pages that were freed last, or Linux would give the file those again."""
    size = mmap.PAGESIZE * random.randrange(1, _MOST_SPACER_PAGES)
    return mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)


def _copy_anew(path: Path) -> None:
    copy = temporary_name(path)
    with _spacer(), path.open("rb") as old, copy.open("wb", mmap.PAGESIZE) as new:
        shutil.copyfileobj(
            old, new, mmap.PAGESIZE
        )  # a larger write would get pages from another list
    shutil.copystat(path, copy)
    path.unlink()  # renaming over it would make ext4 write the copy out, beside the next sample
    os.rename(copy, path)


def _read_anew(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        with contextlib.suppress(OSError):  # a read-only file system may refuse
            os.fdatasync(file.fileno())  # only clean pages can be dropped
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with _spacer():
            while file.read(2**16):
                pass


class Mover:
    """All of a round's programs move, or none, so that no cell starts colder than another."""

    def __init__(self) -> None:
        self._start, self._spent_s = time.monotonic(), 0.0

    def move(self, programs: Iterable[Program]) -> None:
        now = time.monotonic()
        if self._spent_s <= MOST_SHARE * (now - self._start + 1):
            moves = {
                path: _copy_anew if program.origin else _read_anew
                for program in programs
                for path in program.executables
            }
            for path, move in moves.items():
                with contextlib.suppress(
                    FileNotFoundError, PermissionError
                ):  # a run may have removed or locked it
                    move(path)
            self._spent_s += time.monotonic() - now
