"""Which stored attempt still describes a group. Its key must match, and all that it read be unchanged."""

import contextlib
import functools
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.artefact import is_intact
from kernelsweep.backends.observed import observed_by
from kernelsweep.inputs.observing import Files
from kernelsweep.model.machine import Machine
from kernelsweep.model.metric import Reading
from kernelsweep.model.observed import Observed
from kernelsweep.model.requests import MeasureRequest
from kernelsweep.parsing.attempts import Attempts
from kernelsweep.store.attempts import Damaged, NewerFormat, keys_of, read_header


class Reuse:
    def __init__(self, results: Path, attempts: Attempts) -> None:
        self.results, self.attempts, self._files = results, attempts, Files(results)
        self._observed = dict[str, Observed]()  # by digest; most groups share theirs
        self._changes: dict[str, str | None] = {}
        self._outputs: dict[str, set[str]] = {}
        self.awaited_jobs = set[str]()  # whose results are as fresh as this run's own
        self._by_keys = functools.cache(self._index)

    def _index(self, benchmark: str) -> dict[tuple[str, str], list[str]]:
        found = defaultdict(list)
        for attempt in sorted(self.attempts.stored(benchmark), key=os.path.basename, reverse=True):
            for keys in keys_of(attempt):
                found[keys].append(attempt)
        return found

    def with_its_keys(self, request: MeasureRequest) -> list[str]:
        """Newest first."""
        return self._by_keys(request.benchmark).get((request.key, request.machine_key), [])

    def _observed_by(self, attempt: str, reading: Reading) -> dict[str, Observed]:
        with contextlib.suppress(Damaged, NewerFormat):  # it matters only if it is the latest
            summary = self.attempts.parse(attempt, reading).attempt
            assert summary
            if not self._observed.keys() >= set(summary.observed):
                stored = read_header(self.results / attempt).observed
                self._observed |= zip(summary.observed, stored, strict=True)
            return {name: self._observed[name] for name in summary.observed}
        return {}

    def _of_benchmark(self, benchmark: str, reading: Reading) -> dict[str, Observed]:
        each = (self._observed_by(attempt, reading) for attempt in self.attempts.stored(benchmark))
        return {name: observed for found in each for name, observed in found.items()}

    def _written(self, benchmark: str, reading: Reading) -> set[str]:
        """A new file in a folder that one group lists may be another group's output."""
        if benchmark not in self._outputs:
            every = self._of_benchmark(benchmark, reading).values()
            self._outputs[benchmark] = {path for observed in every for path in observed.written}
        return self._outputs[benchmark]

    def _was_awaited(self, attempt: str, request: MeasureRequest) -> bool:
        summary = self.attempts.parse(attempt, request.reading).attempt
        return bool(summary and summary.slurm_job in self.awaited_jobs)

    def change(self, attempt: str, request: MeasureRequest, machine: Machine) -> str | None:
        """Why the attempt's inputs rule it out, in words."""
        for name, observed in self._observed_by(attempt, request.reading).items():
            if observed.doubt and not self._was_awaited(attempt, request):
                return f"its inputs are not all known, as {observed.doubt}"
            if name not in self._changes:
                outputs = functools.partial(self._written, request.benchmark, request.reading)
                self._changes[name] = self._files.change(observed, outputs)
            if not machine.unchanged.get(name, not self._changes[name]):  # a node has the last word
                return self._changes[name] or "a file on its node changed"
        return None

    def latest(self, request: MeasureRequest, machine: Machine) -> str | None:
        """Only this one counts, whole or damaged, with those that it continues."""
        attempts = self.with_its_keys(request)
        is_observed = request.variables is not None
        return next(
            (a for a in attempts if not (is_observed and self.change(a, request, machine))), None
        )

    def is_current(self, build: str) -> bool:
        if not is_intact(self.results / build):
            return False
        observed = observed_by(self.results / build)
        return not (observed and (observed.doubt or self._files.change(observed)))

    def for_a_probe(
        self, readings: Iterable[tuple[str, Reading]]
    ) -> tuple[dict[str, Observed], dict[str, str]]:
        """The inputs of the benchmarks' attempts, and a view of those that look different from here.

        A node can have other system files than this machine, so for those only a probe can tell.
        """
        found = {}
        for benchmark, reading in readings:
            for name, observed in self._of_benchmark(benchmark, reading).items():
                written = self._written(benchmark, reading) if observed.listed else ()
                found[name] = replace(observed, written=sorted(written))
        differing = {
            name: self._files.view(one) for name, one in found.items() if self._files.change(one)
        }
        return found, differing
