"""Measure a group: each round runs its cells once, in a fresh process, in a shuffled order."""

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
    counts_preparation: bool  # in the time that is spent

    def next_round(self) -> tuple[Mapping[int, Runner], bool]:
        """Its cells, which are none at the end, and whether it only confirms an answer."""

    def add(self, sample: Sample) -> None: ...


def measure_rounds(
    referee: Referee, seed: int, gpu_bus_id: str | None = None, first_round: int = 0
) -> None:
    chance, clocks, mover = random.Random(seed), ClockMeter(gpu_bus_id), Mover()
    load, warm = LoadMeter(), set[int]()
    for round_number in itertools.count(first_round):
        runners, confirms = referee.next_round()
        if not runners:
            return
        for runner in (runners[cell] for cell in runners if cell not in warm):
            for _ in range(runner.program.warmup):
                if runner.take(round_number, seed, clocks).finished.exit:
                    break  # its first sample will say why
        if not (warm or referee.counts_preparation):
            load = LoadMeter()
        warm |= set(runners)
        mover.move(runner.program for runner in runners.values())
        round_seed = chance.randrange(2**32)  # the cells of a round get the same input
        for cell in chance.sample(list(runners), len(runners)):
            taken, cpus = runners[cell].take(round_number, round_seed, clocks), runners[cell].cpus
            sample = Sample(
                round=round_number, cell=cell, time=taken.started, cpus=cpus, files=taken.files,
                confirms=confirms, places=taken.places, **vars(load.read(cpus, taken.unseen_cpu_s)),
                **vars(taken.gpu), **vars(taken.finished),
            )  # fmt: skip
            referee.add(sample)
