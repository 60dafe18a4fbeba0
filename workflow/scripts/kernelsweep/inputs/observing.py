"""From a trace to the inputs that a result depends on, and from those to what has changed since."""

import functools
import os
import re
import stat
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from kernelsweep.files import digest
from kernelsweep.inputs.hashes import content_hash
from kernelsweep.inputs.tracing import DOUBTS
from kernelsweep.inputs.updates import Updates
from kernelsweep.inputs.variables import comparable, secrets_in
from kernelsweep.layout import BUILDS, CODE, SCRATCH
from kernelsweep.model.observed import Accesses, Observed

# The kernel's views of itself, and what Python and NVIDIA's driver make of code that is observed too.
_NO_INPUT = re.compile(
    r"/(proc|sys|dev(?!/shm/.)|(var/)?run(?!/media/))(/|$)|.*/(__pycache__|\.nv)(/|$)|[^/]"
)
_A_CACHE = re.compile(r"(^|/)(\.\w*cache|ccache)/")
_NOT_LISTED = {".snakemake", "__pycache__"}
_MOST_BYTES_IF_UNREAD = 2**24  # of a larger file that was only looked at, the size counts
_SHORTEST_SECRET = 6
ABSENT = "absent"


def _ancestors(path: str) -> Iterable[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def inputs_of(trace: Accesses, results: Path) -> Accesses:
    """With tidy paths, and without our own files or what the commands have written themselves.

    Of what they found, that is left which they have also written.
    """
    ours = tuple(f"{os.path.realpath(results / name)}/" for name in (BUILDS, CODE, SCRATCH))
    around = {*_ancestors(os.path.abspath(results / SCRATCH)), *_ancestors(ours[0].rstrip("/"))}
    around |= {*_ancestors(f"{tempfile.gettempdir()}/any")}  # which may be this job's own
    real = functools.cache(os.path.realpath)

    def tidy(path: str) -> str:
        folder, name = os.path.split(path.rstrip("/") or "/")
        if _NO_INPUT.match(path):
            return path
        is_indirect = "/.." in path or f"{real(folder)}/{name}/".startswith(ours)
        return os.path.normpath(os.path.join(real(folder), name) if is_indirect else path)

    written, targets = set(map(tidy, trace.write)), defaultdict(list)
    for path, _, target in (link.partition("\0") for link in trace.links):
        targets[path].append(target)

    def followed(path: str) -> list[str]:
        """Through a link that we or the commands have made. Other links stay, since they can be changed."""
        above = (own := os.path.normpath(path), *_ancestors(own)) if path in targets else ()
        is_made = above and (own.startswith(ours) or not written.isdisjoint(above))
        return targets[path] if is_made else [tidy(path)]

    def kept(paths: Iterable[str], left_out: set[str]) -> list[str]:
        found = dict.fromkeys(own for path in paths for own in followed(path))
        return [
            p
            for p in found
            if not (p in left_out or _NO_INPUT.match(p) or f"{p}/".startswith(ours))
        ]

    read = kept([*trace.read, *trace.execute], written)
    looked_at = kept(trace.stat, {*written, *read, *around})
    # A folder that it made and removed again holds nothing of the user's.
    listed = [
        path for path in kept(trace.list, set()) if path not in written or os.path.isdir(path)
    ]
    updated = [
        path for path in kept(trace.found, set()) if path in written and os.path.isfile(path)
    ]
    return Accesses(read, looked_at, listed, (), sorted(written), updated, doubts=trace.doubts)


class _Names:
    """Paths as they are stored: relative to the campaign's folder, and with no variable's value in them."""

    def __init__(self) -> None:
        self._here, self._variables = os.getcwd(), comparable()
        self._named = {v: n for n, v in self._variables.items() if len(v) >= _SHORTEST_SECRET}
        longest_first = sorted(self._named, key=len, reverse=True)
        self._values = re.compile("|".join(map(re.escape, longest_first)) or r"\0")

    def stored(self, path: str) -> str:
        path = "." if path == self._here else path.removeprefix(f"{self._here}/")
        return self._values.sub(lambda value: f"\0{self._named[value[0]]}\0", path)

    def real(self, stored: str) -> str:
        if "\0" not in stored:
            return stored
        return re.sub("\0(.*?)\0", lambda name: self._variables.get(name[1], name[1]), stored)


def shown(stored: str) -> str:
    return re.sub("\0(.*?)\0", r"${\1}", stored)


def shown_safely(path: str) -> str:
    return shown(_Names().stored(path))


class Files:
    """The files as they are now. Each is looked at once. To observe commands, make it before they run."""

    def __init__(self, results: Path) -> None:
        self._results, self._names = results, _Names()
        self._updates = Updates(results, self._names.real)
        self._state, self._listing = functools.cache(self._state_of), functools.cache(self._list)

    def _state_of(self, stored: str, is_read: bool) -> str:
        path = self._names.real(stored)
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                return f"a folder {self._names.stored(os.readlink(path)) if os.path.islink(path) else ''}"
            if not stat.S_ISREG(status.st_mode):
                return "special"
            is_hashed = is_read or status.st_size <= _MOST_BYTES_IF_UNREAD
            content = content_hash(path, self._results) if is_hashed else status.st_size
            return f"{content} {bool(status.st_mode & 0o111)}"
        except OSError:
            return ABSENT

    def _list(self, stored: str) -> list[str]:
        path = self._names.real(stored)
        names = os.listdir(path) if os.path.isdir(path) and os.access(path, os.R_OK) else []
        ours = os.path.relpath(self._results, path)
        return sorted(self._names.stored(n) for n in names if n not in _NOT_LISTED and n != ours)

    def _states(self, read: Iterable[str], looked_at: Iterable[str]) -> list[str]:
        return [*(self._state(p, True) for p in read), *(self._state(p, False) for p in looked_at)]

    def observe(self, inputs: Accesses, environment: Mapping[str, str]) -> Observed:
        """`environment` is that of the commands. It may hold secrets that `setup` or `env` has added."""
        secrets = [os.path.normpath(value) for value in secrets_in(environment).values()]
        doubts = list(inputs.doubts)

        def stored(paths: Iterable[str]) -> list[str]:
            found = {self._names.stored(path): path for path in paths}
            telling = {name for name in found if any(secret in name for secret in secrets)}
            doubts.extend("secret" for name in telling if os.path.exists(found[name]))
            return sorted(found.keys() - telling)

        read, looked_at, listed = stored(inputs.read), stored(inputs.stat), stored(inputs.list)
        updated = [path for path in stored(inputs.found) if not _A_CACHE.search(path)]
        self._updates.note_as_ours(updated)
        folders = set(inputs.list)
        written = stored(p for p in inputs.write if os.path.dirname(p) in folders)
        return Observed(
            digest=digest(self._states(read, looked_at)),
            read={path: _tag(self._state(path, True)) for path in read},
            stat={path: _tag(self._state(path, False)) for path in looked_at},
            updated={path: self._updates.origin(path) for path in updated},
            listed={
                p: [n for n in self._listing(p) if not any(s in n for s in secrets)] for p in listed
            },
            written=written,
            doubt=DOUBTS[doubts[0]] if doubts else None,
        )

    def view(self, observed: Observed) -> str:
        """A digest of how its inputs look now."""
        return digest(
            self._states(observed.read, observed.stat),
            [*map(self._listing, observed.listed), *map(self._updates.origin, observed.updated)],
        )

    def change(self, observed: Observed, outputs: Callable[[], set[str]] = set) -> str | None:
        """The first difference, in words. `outputs` gives what the benchmark's other groups write."""
        if digest(self._states(observed.read, observed.stat)) != observed.digest:
            for is_read, tags in ((True, observed.read), (False, observed.stat)):
                for path, tag in tags.items():
                    if _tag(state := self._state(path, is_read)) != tag:
                        how = "is gone" if state == ABSENT else "changed" if tag else "is new"
                        return f"{shown(path)} {how}"
            return "a file that it reads changed"
        for path, origin in observed.updated.items():
            if self._updates.origin(path) != origin:
                return f"{shown(path)} changed"
        for folder, names in observed.listed.items():
            now = self._listing(folder)
            for name in sorted({*names} ^ {*now}) if names != now else ():
                path = os.path.normpath(os.path.join(folder, name))
                if path not in observed.written and path not in outputs():
                    return f"{shown(path)} {'is new' if name in now else 'is gone'}"
        return None


@functools.cache
def _tag(state: str) -> str:
    return "" if state == ABSENT else digest(state)[:2]
