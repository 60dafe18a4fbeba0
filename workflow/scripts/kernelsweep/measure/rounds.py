"""Measure a group: each round runs every cell once, in a fresh process, in a shuffled order."""

import itertools
import random
from collections.abc import Mapping
from typing import Protocol

from kernelsweep.measure.conditions import ClockMeter, LoadMeter
from kernelsweep.measure.executables import Mover
from kernelsweep.measure.runner import Runner
from kernelsweep.model.attempt import Sample

OWN_OUTPUT_BYTES = 2**26  # a timeline of many threads is one long line


class Referee(Protocol):
    def accepts(self, sample: Sample) -> bool:
        """Keep the sample, and say whether its cell may go on."""

    def ends_after_round(self) -> bool: ...


def measure_rounds(
    runners: Mapping[int, Runner],
    referee: Referee,
    seed: int,
    gpu_bus_id: str | None = None,
    first_round: int = 0,
) -> None:
    chance, running, clocks = random.Random(seed), list(runners), ClockMeter(gpu_bus_id)
    for runner in runners.values():
        for _ in range(runner.program.warmup):
            if runner.take(first_round, seed, clocks).finished.exit:
                break  # its first sample will say why
    load, mover = LoadMeter(), Mover(runner.program for runner in runners.values())
    for round_number in itertools.count(first_round):
        mover.move()
        round_seed = chance.randrange(2**32)  # the cells of a round get the same input
        for cell in chance.sample(running, len(running)):
            taken, cpus = runners[cell].take(round_number, round_seed, clocks), runners[cell].cpus
            sample = Sample(
                round=round_number, cell=cell, time=taken.started, cpus=cpus, files=taken.files,
                **vars(load.read(cpus)), **vars(taken.gpu), **vars(taken.finished),
            )  # fmt: skip
            if not referee.accepts(sample):
                running.remove(cell)
        if referee.ends_after_round() or not running:
            return
