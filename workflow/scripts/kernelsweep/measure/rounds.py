"""Measure a group: each round runs every cell once, in a fresh process, in a shuffled order."""

import itertools
import os
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from kernelsweep.measure import isolation, process


@dataclass(frozen=True)
class Program:
    """How to take one sample of a cell."""

    command: Sequence[str]
    inherited: Mapping[str, str]  # its environment before the harness has set anything
    environment: Mapping[str, str]
    threads: int | None  # None: unknown, so it is given every CPU
    folder: Path | None = None


class Referee(Protocol):
    def accepts(self, sample: dict[str, Any]) -> bool:
        """Keep the sample, and say whether its cell may go on."""

    def is_finished(self) -> bool: ...


def measure_rounds(
    programs: Mapping[int, Program], referee: Referee, seed: int, budget_s: float, timeout_s: float
) -> None:
    chance = random.Random(seed)
    cpus = isolation.cpus_by_preference()
    running = list(programs)
    start = time.monotonic()
    for round_number in itertools.count():
        round_seed = str(chance.randrange(2**32))  # the cells of a round get the same input
        for cell in chance.sample(running, len(running)):
            program = programs[cell]
            threads = program.threads or len(cpus)
            own = {**program.environment, "KERNELSWEEP_SEED": round_seed}
            environment = isolation.sample_environment(program.inherited, threads, own, chance)
            context = {
                "round": round_number,
                "cell": cell,
                "time": time.time(),
                "cpus": cpus[:threads],
            }
            finished = process.run(
                program.command, environment, timeout_s, cpus[:threads], program.folder
            )
            if not referee.accepts(context | {"load": os.getloadavg()[0]} | asdict(finished)):
                running.remove(cell)
        if not running or referee.is_finished() or time.monotonic() - start >= budget_s:
            return
