import os
from collections import Counter

from kernelsweep.backends.cpus import cpus_by_preference
from kernelsweep.measure.rounds import measure_rounds
from kernelsweep.measure.runner import Runner
from kernelsweep.model.sample import Program
from project import command


class Recorder:
    counts_preparation = False

    def __init__(self, runners, rounds):
        self.samples, self._rounds = [], iter([runners] * rounds)

    def add(self, sample):
        self.samples.append(sample)

    def next_round(self):
        return next(self._rounds, {}), False


def measure(scripts, rounds):
    programs = [Program(["sh", "-c", script], {"PATH": os.defpath}, 1) for script in scripts]
    runners = {i: Runner(program, cpus_by_preference(), 60) for i, program in enumerate(programs)}
    measure_rounds(recorder := Recorder(runners, rounds), 1)
    return recorder.samples


def test_each_round_runs_every_cell_once_in_a_fresh_order_and_process():
    samples = measure(["echo $$ $OMP_NUM_THREADS $KERNELSWEEP_SEED"] * 3, rounds=60)
    rounds = [samples[i : i + 3] for i in range(0, 180, 3)]
    orders = Counter(tuple(sample.cell for sample in taken) for taken in rounds)
    assert all(sorted(order) == [0, 1, 2] for order in orders)
    assert len(orders) == 6
    pids, threads, seeds = zip(*(sample.stdout.split() for sample in samples), strict=True)
    assert (len(set(pids)), set(threads)) == (180, {"1"})
    assert seeds[0::3] == seeds[1::3] == seeds[2::3]
    assert len(set(seeds)) == 60


def test_a_failed_cell_drops_out_and_the_rest_go_on(direct):
    direct.configure(
        b=command("{word}", matrix={"word": ["true", "false"]}, compare="word", rounds=5)
    )
    direct.run(expect=1)
    ((_, *samples, _),) = direct.attempts()
    assert Counter(sample["cell"] for sample in samples) == {0: 5, 1: 1}
