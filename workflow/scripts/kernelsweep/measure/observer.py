"""Find out what a group's programs read, and notice if it changes while they are measured."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kernelsweep.files import digest
from kernelsweep.inputs.observing import Files, inputs_of, shown_safely
from kernelsweep.inputs.tracing import merged, once_only
from kernelsweep.inputs.watching import Watch
from kernelsweep.measure.coverage import Coverage
from kernelsweep.measure.runner import Runner
from kernelsweep.model.observed import Accesses, Observed
from kernelsweep.model.recipe import Cell
from kernelsweep.model.requests import MeasureRequest

ALWAYS_SPARE_S = 3  # a run this short is repeated under the tracer, whatever the budget
_OF_THE_SYSTEM = ("/usr/", "/lib", "/bin/", "/sbin/", "/etc/")


class Observer:
    """Make it before any `setup` runs. It does nothing for programs of our own."""

    def __init__(self, request: MeasureRequest, results: Path, watch: Watch) -> None:
        self._results, self._budget_s, self._watch = results, request.goal.budget_s, watch
        self._files, self._inputs, self._environment = Files(results), Accesses(), dict[str, str]()
        self._traced, self._seen = Accesses(), set[str]()
        self._coverage = Coverage(request)

    def _data(self, trace: Accesses) -> set[str]:
        own = inputs_of(replace(trace, read=trace.found, execute=(), stat=()), self._results).read
        return {path for path in own if not path.startswith(_OF_THE_SYSTEM)}

    def _spare_runs(self, runner: Runner, seed: int, taken_s: float) -> Accesses:
        """A second one, as of another round, shows whether the first can stand for all."""
        timeout_s = 60 + 10 * taken_s
        if (reads := runner.program.reads) in self._seen:
            return Accesses()
        first = runner.trace(0, seed, timeout_s)
        self._seen |= {reads} if reads else set()
        if reads or first.doubts or taken_s > ALWAYS_SPARE_S or not (data := self._data(first)):
            return first
        second = runner.trace(1, seed + 1, timeout_s)
        return merged([first, second, Accesses(doubts=["varies"] * (self._data(second) != data))])

    def _in_a_search(self, cell: Cell, runner: Runner, seed: int, taken_s: float) -> Accesses:
        if self._coverage.stands_for(cell):
            return Accesses()
        trace = self._spare_runs(runner, seed, taken_s)
        own = inputs_of(trace, self._results)
        self._coverage.add(cell, digest([sorted(part) for part in (own.read, own.stat, own.list)]))
        return trace

    def trace(
        self,
        runners: Mapping[int, Runner],
        taken_s: Mapping[int, float],
        seed: int,
        searched: Mapping[int, Cell],
    ) -> None:
        """`taken_s` is how long the first sample took, for each cell that it did not fail."""
        traces = []
        fits = sum(taken_s.values()) <= max(self._budget_s / 2, ALWAYS_SPARE_S * len(taken_s))
        for cell, runner in runners.items():
            program = runner.program.unprofiled or runner.program
            if program.setup is None:
                continue
            own = merged([once_only(program.setup), Accesses(read=[*program.inputs.values()])])
            if not fits:
                own = merged([own, Accesses(doubts=["long"])])
            elif cell in taken_s and cell in searched:
                own = merged([own, self._in_a_search(searched[cell], runner, seed, taken_s[cell])])
            elif cell in taken_s:
                own = merged([own, self._spare_runs(runner, seed, taken_s[cell])])
            own = merged([own, Accesses(read=program.named)]) if own.doubts else own
            traces.append(replace(own, doubts=()) if program.inputs else own)
            self._environment |= program.environment
        if (traced := merged([self._traced, *traces])) != self._traced:
            self._traced, self._inputs = traced, inputs_of(traced, self._results)

    def changed(self) -> str | None:
        path = self._watch.changed([*self._inputs.read, *self._inputs.stat])
        return path and shown_safely(path)

    def observed(self) -> Observed:
        return self._files.observe(self._inputs, self._environment)
