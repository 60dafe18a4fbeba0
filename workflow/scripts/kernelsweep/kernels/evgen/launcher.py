"""As in a gridpack: run a worker on each subprocess, one after another, and merge their events."""

import math
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from kernelsweep.files import atomic
from kernelsweep.kernels.evgen import lhe, worker
from kernelsweep.kernels.evgen.layout import FEWEST_POINTS
from kernelsweep.kernels.evgen.task import Answer, Integral, Task, as_line

SURVEY_SHARE = 0.1  # of the points
EVEN_SHARE = 0.1  # of the others, in case the survey has missed much of a subprocess
# Of points of equal weight that would give the same error. With fewer, the estimate of that error is often far too low.
FEWEST_EFFECTIVE_POINTS = 400


class WorkerLauncher:
    def __init__(self, on_gpu: bool, persistent: bool) -> None:
        self._on_gpu, self._persistent = on_gpu, persistent
        self._process: subprocess.Popen[str] | None = None
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.events: Counter[str] = Counter()
        self.laps = 0

    def _answer(self) -> Answer:
        assert self._process and self._process.stdout
        if not (line := self._process.stdout.readline()):
            sys.exit(f"a worker ended with status {self._process.wait()}")
        answer = Answer.from_line(line)
        for stage, seconds in answer.seconds.items():
            self.seconds[stage] += seconds
        self.events.update(answer.events)
        self.laps += answer.laps
        return answer

    def _start(self) -> None:
        start = time.monotonic()
        command = [sys.executable, "-P", "-m", worker.__name__, "gpu" if self._on_gpu else "cpu"]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.seconds["interpreter_start"] += self._answer().first - start

    def _stop(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            ended = self._answer().last
            self._process.wait()
            self.seconds["worker_exit"] += time.monotonic() - ended
            self._process = None

    def run_all(self, tasks: list[Task]) -> list[Integral]:
        """One worker surveys the subprocesses, and then the points go where the cross section is."""
        if len(tasks) > 1 and SURVEY_SHARE * tasks[0].points >= FEWEST_POINTS:
            trials = [
                replace(task, points=int(SURVEY_SHARE * task.points), events_file=None)
                for task in tasks
            ]
            sizes = np.array([self._run(trial).cross_section for trial in trials])
            shares = EVEN_SHARE / len(tasks) + (1 - EVEN_SHARE) * sizes / (sizes.sum() or 1)
            left = sum(task.points for task in tasks) - sum(trial.points for trial in trials)
            ends = np.round(np.cumsum([0, *shares]) / shares.sum() * left).astype(int)
            tasks = [replace(t, points=int(n)) for t, n in zip(tasks, np.diff(ends), strict=True)]
        integrals = []
        for task in tasks:
            integrals.append(self._run(task))
            if not self._persistent:
                self._stop()
        self._stop()
        return integrals

    def _run(self, task: Task) -> Integral:
        if not self._process:
            self._start()
        assert self._process and self._process.stdin
        sent = time.monotonic()
        print(as_line(task), file=self._process.stdin, flush=True)
        answer = self._answer()
        self.seconds["messages"] += (answer.first - sent) + (time.monotonic() - answer.last)
        assert answer.integral
        return answer.integral


def merge(
    tasks: list[Task], integrals: list[Integral], beams: list[int], path: Path
) -> dict[str, float]:
    """Thin each worker's events to the largest of their weights, so that all weigh the same.

    The error is left out if it cannot be trusted.
    """
    cross_section = sum(integral.cross_section for integral in integrals)
    error = math.sqrt(sum(integral.variance for integral in integrals))
    is_known = error**2 * FEWEST_EFFECTIVE_POINTS < cross_section**2
    largest = max(integral.event_weight for integral in integrals)
    chance = random.Random(tasks[0].seed)
    events = []
    for task, integral in zip(tasks, integrals, strict=True):
        own = Path(task.events_file or "").read_text().split("<event>")[1:]
        events += [event for event in own if chance.random() * largest < integral.event_weight]
    chance.shuffle(events)
    with atomic(path) as file:
        file.write(
            lhe.header(
                beams, tasks[0].physics.sqrt_s, cross_section, error if is_known else -1
            ).encode()
        )
        file.writelines(
            f"<event>{event.replace(lhe.WEIGHT, f'{cross_section:.10e}')}".encode()
            for event in events
        )
        file.write(lhe.FOOTER.encode())
    results = {"cross_section": cross_section, "unweighted_events": len(events)}
    return results | ({"cross_section_error": error} if is_known else {})
