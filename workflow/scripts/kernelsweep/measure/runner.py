"""One run of a cell: from clean files, between the user's `prepare` and `cleanup`."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernelsweep.inputs.tracing import in_sequence, merged, tracing
from kernelsweep.inputs.variables import redacted, secrets_in
from kernelsweep.measure import isolation, process
from kernelsweep.measure.conditions import ClockMeter, GpuClock
from kernelsweep.measure.counters import counted
from kernelsweep.measure.placing import Placing
from kernelsweep.measure.private_copy import PrivateCopy
from kernelsweep.model.observed import Accesses
from kernelsweep.model.sample import KEPT_BYTES, Finished, Program, RankPlace


@dataclass(frozen=True)
class Taken:
    finished: Finished
    started: float  # in seconds since 1970
    files: dict[str, str]
    gpu: GpuClock
    places: list[RankPlace]
    unseen_cpu_s: float  # of ranks on this machine that were no children of ours


def _changed_ns(path: Path) -> int | None:
    return path.stat().st_ctime_ns if os.path.isfile(path) else None


def _text(path: Path) -> str:
    stream = process.Stream(KEPT_BYTES)
    with path.open("rb") as file:
        while data := file.read(2**20):
            stream.add(data)
    return stream.text()


class Runner:
    def __init__(self, program: Program, every_cpu: list[int], timeout_s: float) -> None:
        self.program, self._timeout_s = program, timeout_s
        threads, ranks = program.threads, program.ranks
        self._threads = threads or (ranks and max(1, len(every_cpu) // ranks))
        is_pinned = program.pinned and self._threads and ranks
        self.cpus = every_cpu[: (self._threads or 1) * (ranks or 1) if is_pinned else None]
        self._placing = program.ranks_folder and Placing(
            program.ranks_folder, self.cpus, self._threads
        )
        self._secrets = secrets_in(program.environment)
        self._folder = program.folder or Path()
        self._copy = program.origin and PrivateCopy(program.origin, self._folder, program.inputs)

    def _environment(self, program: Program, round_number: int, seed: int) -> dict[str, str]:
        own = {**program.environment, **(self._placing.variables if self._placing else {})}
        return isolation.sample_environment(own, self._threads, round_number, seed)

    def _run(
        self, command: Sequence[str], environment: dict[str, str], timeout_s: float = 0
    ) -> Finished:
        limit_s, kept_bytes = timeout_s or self._timeout_s, self.program.kept_bytes
        done = process.run(
            command, environment, limit_s, self.cpus, self.program.folder, kept_bytes
        )
        if self._placing and done.exit:
            self._placing.end_steps()
        stdout, stderr = (redacted(text, self._secrets) for text in (done.stdout, done.stderr))
        return replace(done, stdout=stdout, stderr=stderr)

    def _untimed(self, key: str, environment: dict[str, str]) -> Finished | None:
        """How it ended, if it failed."""
        if (command := getattr(self.program, key)) and (
            done := self._run(command, environment)
        ).exit:
            return replace(done, stderr=f"{done.stderr or done.stdout}\n(in `{key}`)")
        return None

    def take(self, round_number: int, seed: int, clocks: ClockMeter) -> Taken:
        environment = self._environment(self.program, round_number, seed)
        if self._copy:
            self._copy.restore()
        failed = self._untimed("prepare", environment)
        paths = {name: self._folder / path for name, path in self.program.files.items()}
        before, started = {name: _changed_ns(path) for name, path in paths.items()}, time.time()
        if self._placing:
            self._placing.clear()
        with clocks.watching() as gpu:
            finished = failed or self._run(self.program.command, environment)
        places, unseen_s = list[RankPlace](), 0.0
        if self._placing:
            finished, places, unseen_s = self._placing.read(finished)
        # A file that was left by an earlier run says nothing about this one.
        files = {
            name: redacted(_text(p), self._secrets)
            for name, p in paths.items()
            if _changed_ns(p) not in (None, before[name])
        }
        failed = self._untimed("cleanup", environment)
        if self._copy:
            self._copy.mend_origin()
        return Taken(
            finished if finished.exit else failed or finished, started, files, gpu, places, unseen_s
        )

    def count(self, seed: int) -> dict[str, int]:
        """A spare run under the processor's counters."""
        environment = self._environment(self.program, 0, seed)
        if self._copy:
            self._copy.restore()
        self._untimed("prepare", environment)
        found = counted(lambda: self._run(self.program.command, environment))
        self._untimed("cleanup", environment)
        return found

    def trace(self, round_number: int, seed: int, timeout_s: float) -> Accesses:
        """A spare run, which is never a sample."""
        program, whole = self.program.unprofiled or self.program, Accesses()
        environment = self._environment(program, round_number, seed)
        if self._copy:
            self._copy.restore()
        for command in filter(None, (program.prepare, program.command, program.cleanup)):
            with tracing() as tracer:
                done = self._run(tracer.command(command), environment, timeout_s)
                trace = merged([tracer.trace(), Accesses(doubts=["failed"] * bool(done.exit))])
            whole = in_sequence(whole, trace)
        if self._copy:
            self._copy.mend_origin()
        return whole
