"""Find out what a group's programs read, and notice if it changes while they are measured."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.inputs.observing import Files, inputs_of, shown_safely
from kernelsweep.inputs.tracing import merged
from kernelsweep.inputs.watching import Watch
from kernelsweep.measure.runner import Runner
from kernelsweep.model.observed import Accesses, Observed

ALWAYS_SPARE_S = 3  # a run this short is repeated under the tracer, whatever the budget


class Observer:
    """Make it before any `setup` runs. It does nothing for programs of our own."""

    def __init__(self, results: Path, budget_s: float, known: Iterable[str] = ()) -> None:
        self._results, self._budget_s, self.watch = results, budget_s, Watch(known)
        self._inputs, self._environment = Accesses(), dict[str, str]()

    def trace(self, runners: Mapping[int, Runner], taken_s: Mapping[int, float], seed: int) -> None:
        """`taken_s` is how long the first sample took, for each cell that it did not fail."""
        traces = []
        fits = sum(taken_s.values()) <= max(self._budget_s / 2, ALWAYS_SPARE_S * len(taken_s))
        for cell, runner in runners.items():
            program = runner.program.unprofiled or runner.program
            if program.setup is None:
                continue
            own = [program.setup, Accesses(read=[*program.inputs.values()])]
            if not fits:
                named = [] if program.origin else list(map(os.path.abspath, program.executables))
                own.append(Accesses(read=named, doubts=["long"]))
            elif cell in taken_s:
                own.append(runner.trace(seed, timeout_s=60 + 10 * taken_s[cell]))
            traces += [replace(trace, doubts=()) for trace in own] if program.inputs else own
            self._environment |= program.environment
        self._inputs = inputs_of(merged(traces), self._results)

    def changed(self) -> str | None:
        path = self.watch.changed([*self._inputs.read, *self._inputs.stat])
        return path and shown_safely(path)

    def observed(self) -> Observed:
        return Files(self._results).observe(self._inputs, self._environment)
