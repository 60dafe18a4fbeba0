"""Start a command under the tracer, and read what it saw."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path

from kernelsweep.model.observed import Accesses
from kernelsweep.records import load_if_whole

_TRACER = Path(__file__).with_name("tracer.py")
DOUBTS = {
    "refused": "this system does not allow tracing",
    "failed": "it fails or hangs when it is traced",
    "long": "a spare run, to see what it reads, does not fit the budget",
    "varies": "it reads other files from one run to the next",
    "elsewhere": "it starts work on other nodes, or in a server",
    "contain": "it runs in a container",
    "privileged": "it runs a program that has privileges",
    "debug": "it traces other programs itself",
    "unreadable": "one of its processes cannot be traced",
    "daemon": "`setup` leaves a process running",
    "secret": "it reads a file whose name holds a secret",
}
DISTURBING = {"failed", "privileged", "debug"}  # with these, tracing may change what a command does
_ELSEWHERE = {
    "srun", "sbatch", "aprun", "jsrun", "flux", "ssh", "rsh", "docker", "podman", "kubectl", "sccache",
    "distcc", "icecc", "bazel", "gradle", "gradlew",
}  # fmt: skip


class Tracing:
    def __init__(self, output: Path) -> None:
        self._output = output

    def command(self, command: Sequence[str], may_leave_daemons: bool = False) -> list[str]:
        mode = "detachable" if may_leave_daemons else "filtered"
        return [sys.executable, "-I", "-S", str(_TRACER), str(self._output), mode, *command]

    def trace(self) -> Accesses:
        trace = load_if_whole(Accesses, self._output) or Accesses(doubts=["failed"])
        started = {os.path.basename(path) for path in trace.execute if os.path.isfile(path)}
        return replace(trace, doubts=[*trace.doubts, *["elsewhere"] * bool(started & _ELSEWHERE)])


@contextlib.contextmanager
def tracing() -> Iterator[Tracing]:
    """For one command."""
    with tempfile.TemporaryDirectory() as folder:
        yield Tracing(Path(folder, "trace.json"))


def merged(traces: Sequence[Accesses]) -> Accesses:
    names = (field.name for field in fields(Accesses))
    return Accesses(
        **{n: list(dict.fromkeys(p for t in traces for p in getattr(t, n))) for n in names}
    )


def once_only(*traces: Accesses) -> Accesses:
    """Of commands that may write a file only if it is missing: the next time, they would find it."""
    return replace(whole := merged(traces), found=[*whole.read, *whole.execute])


def in_sequence(first: Accesses, second: Accesses) -> Accesses:
    """What the first command has written is not found by the second."""
    written = set(map(os.path.normpath, first.write))
    found = [path for path in second.found if os.path.normpath(path) not in written]
    return merged([first, replace(second, found=found)])
