"""Notice an input that changes while it is in use."""

import os
import stat
import time
from collections.abc import Iterable, Iterator

_MOST_STARTS = 3  # of a build or a group whose inputs keep changing
_Signature = tuple[int, ...] | None


def _signature(path: str) -> _Signature:
    """Any write changes the last number, even one that is undone."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (
        (status.st_ino, status.st_size, status.st_ctime_ns)
        if stat.S_ISREG(status.st_mode)
        else (0,)
    )


class Watch:
    """From the moment that it is made."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._since_ns = time.time_ns()
        self.before = {path: _signature(path) for path in known}
        self._recent: set[str] = set()

    def changed(self, paths: Iterable[str]) -> str | None:
        """The first of these that has. A path that is new to us can be judged only by the clock."""
        found = []
        for path in paths:
            now = _signature(path)
            if path not in self.before and now and now[-1] >= self._since_ns:
                self._recent.add(path)
            if self.before.setdefault(path, now) != now or path in self._recent:
                found.append(path)
        return found[0] if found else None


def starts() -> Iterator[tuple[Watch, bool]]:
    """A watch for each start, and whether it is the last. Each knows the paths of the one before."""
    watch = Watch()
    for start in range(1, _MOST_STARTS + 1):
        yield (watch := Watch(watch.before)), start == _MOST_STARTS
