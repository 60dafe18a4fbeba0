"""A cell's own copy of its build, put back as the build left it before each sample."""

import contextlib
import math
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

_Entry = tuple[int, ...]


def _entries(folder: str, prefix: str = "") -> Iterator[tuple[str, _Entry]]:
    """Each folder comes before what it holds."""
    for entry in list(os.scandir(folder)):
        status, name = entry.stat(follow_symlinks=False), prefix + entry.name
        if stat.S_ISDIR(status.st_mode):
            if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:  # or it could not be emptied
                os.chmod(entry.path, status.st_mode | stat.S_IRWXU)
            yield name, ()
            yield from _entries(entry.path, f"{name}/")
        else:
            yield name, (status.st_mode, status.st_size, status.st_mtime_ns)


class PrivateCopy:
    def __init__(self, origin: Path, folder: Path, links: Mapping[str, str]) -> None:
        """`links` are files that are never copied, by their names in the copy."""
        self._origin, self._folder = origin, folder
        self._links = {name: path for name, path in links.items() if not name.startswith("../")}
        self._wanted = dict(_entries(str(origin)))
        self._clean: dict[str, _Entry] | None = None
        self._looks_left: float = 2  # at the origin, unless something writes to it

    def mend_origin(self) -> None:
        """A program can know the build's own path, as through CMAKE_BINARY_DIR, and write there."""
        if not self._looks_left:
            return
        found = dict(_entries(str(self._origin)))
        self._looks_left = self._looks_left - 1 if found == self._wanted else math.inf
        for name in reversed([name for name in found if name not in self._wanted]):
            with contextlib.suppress(FileNotFoundError):  # another job may share the build
                (os.unlink if found[name] else shutil.rmtree)(self._origin / name)
        copies = dict(_entries(str(self._folder))) if found != self._wanted else {}
        for name, entry in self._wanted.items():
            if entry and found.get(name) != entry and copies.get(name) == entry:
                (self._origin / name).parent.mkdir(parents=True, exist_ok=True)
                (self._origin / name).unlink(missing_ok=True)
                shutil.copy2(self._folder / name, self._origin / name, follow_symlinks=False)

    def restore(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        found = dict(_entries(str(self._folder)))
        if found == self._clean:
            return
        for name, entry in reversed(found.items()):
            if entry != (self._clean or {}).get(name):
                (os.unlink if entry else shutil.rmtree)(self._folder / name)
        for name, entry in self._wanted.items():
            if not entry:
                (self._folder / name).mkdir(exist_ok=True)
            elif not (name in self._links or os.path.lexists(self._folder / name)):
                shutil.copy2(self._origin / name, self._folder / name, follow_symlinks=False)
                if entry[0] == stat.S_IFREG | 0o444:  # as a large source is, which builds share
                    (self._folder / name).chmod(0o644)
        for name, target in self._links.items():
            if not os.path.lexists(link := self._folder / name):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
        self._clean = dict(_entries(str(self._folder)))
