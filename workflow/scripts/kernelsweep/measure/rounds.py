"""Measure a group: each round runs every cell once, in a fresh process, in a shuffled order."""

import itertools
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from kernelsweep.measure import isolation, process
from kernelsweep.measure.conditions import ClockMeter, LoadMeter

OWN_OUTPUT_BYTES = 2**26  # a timeline of many threads is one long line


@dataclass(frozen=True)
class Program:
    """How to take one sample of a cell."""

    command: Sequence[str]
    environment: Mapping[str, str]
    threads: int | None  # None: unknown, so it is given every CPU
    ranks: int = 1
    folder: Path | None = None
    pinned: bool = True
    kept_bytes: int = process.KEPT_BYTES  # of its output


class CannotStart(Exception):
    """The message is the reason why the cell fails."""


class Referee(Protocol):
    def accepts(self, sample: dict[str, Any]) -> bool:
        """Keep the sample, and say whether its cell may go on."""

    def is_finished(self) -> bool: ...


def measure_rounds(
    programs: Mapping[int, Program],
    referee: Referee,
    seed: int,
    budget_s: float,
    timeout_s: float,
    gpu_bus_id: str | None = None,
) -> None:
    chance = random.Random(seed)
    every_cpu = isolation.cpus_by_preference()
    running = list(programs)
    clocks, load = ClockMeter(gpu_bus_id), LoadMeter()
    start = time.monotonic()
    for round_number in itertools.count():
        round_seed = chance.randrange(2**32)  # the cells of a round get the same input
        for cell in chance.sample(running, len(running)):
            program = programs[cell]
            threads = program.threads or max(1, len(every_cpu) // program.ranks)
            cpus = every_cpu[: threads * program.ranks if program.pinned else None]
            environment = isolation.sample_environment(
                program.environment, threads, round_number, round_seed, chance
            )
            sample = {"round": round_number, "cell": cell, "time": time.time(), "cpus": cpus}
            with clocks.watching() as gpu:
                finished = process.run(
                    program.command,
                    environment,
                    timeout_s,
                    cpus,
                    program.folder,
                    program.kept_bytes,
                )
            if not referee.accepts(sample | load.read() | gpu | vars(finished)):
                running.remove(cell)
        if not running or referee.is_finished() or time.monotonic() - start >= budget_s:
            return
