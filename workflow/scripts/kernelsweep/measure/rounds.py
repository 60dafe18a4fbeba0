"""Measure a group: each round runs every cell once, in a fresh process, in a shuffled order."""

import itertools
import random
import time
from collections.abc import Mapping
from typing import Protocol

from kernelsweep.measure import isolation, process
from kernelsweep.measure.conditions import ClockMeter, LoadMeter
from kernelsweep.measure.executables import Mover
from kernelsweep.model.attempt import Sample
from kernelsweep.model.sample import Program

OWN_OUTPUT_BYTES = 2**26  # a timeline of many threads is one long line


class Referee(Protocol):
    def accepts(self, sample: Sample) -> bool:
        """Keep the sample, and say whether its cell may go on."""

    def ends_after_round(self) -> bool: ...


def measure_rounds(
    programs: Mapping[int, Program],
    referee: Referee,
    seed: int,
    timeout_s: float,
    gpu_bus_id: str | None = None,
    first_round: int = 0,
) -> None:
    chance = random.Random(seed)
    every_cpu = isolation.cpus_by_preference()
    running = list(programs)
    clocks, load = ClockMeter(gpu_bus_id), LoadMeter()
    mover = Mover(programs.values())
    for round_number in itertools.count(first_round):
        mover.move()
        round_seed = chance.randrange(2**32)  # the cells of a round get the same input
        for cell in chance.sample(running, len(running)):
            program = programs[cell]
            threads = program.threads or max(1, len(every_cpu) // program.ranks)
            cpus = every_cpu[: threads * program.ranks if program.pinned else None]
            environment = isolation.sample_environment(
                program.environment, threads, round_number, round_seed, chance
            )
            started = time.time()
            with clocks.watching() as gpu:
                finished = process.run(
                    program.command,
                    environment,
                    timeout_s,
                    cpus,
                    program.folder,
                    program.kept_bytes,
                )
            sample = Sample(
                round=round_number, cell=cell, time=started, cpus=cpus,
                **vars(load.read()), **vars(gpu), **vars(finished),
            )  # fmt: skip
            if not referee.accepts(sample):
                running.remove(cell)
        if referee.ends_after_round() or not running:
            return
