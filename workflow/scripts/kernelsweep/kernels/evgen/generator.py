"""Integrate one subprocess and unweight its events, with a timer on each stage."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import numpy as np

from kernelsweep.kernels.evgen import layout, lhe, sampling
from kernelsweep.kernels.evgen.grid_file import flavour_index
from kernelsweep.kernels.evgen.kernels import Stages
from kernelsweep.kernels.evgen.task import Integral, Task
from kernelsweep.kernels.me.kernel_cpu import Array
from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.model.failure import WrongAnswer

BATCH = 8192  # points; the same on every backend, so that one seed gives one result
CHECKED_EVENTS = 8
SCRATCH_WORDS = 4096


class Stopwatch:
    """Each lap is charged to one stage, so nothing between two laps is lost."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.events: Counter[str] = Counter()
        self.laps = 0
        self.first = self.last = time.monotonic()

    def lap(self, stage: str, events: int = 0) -> None:
        before, self.last = self.last, time.monotonic()
        self.seconds[stage] = self.seconds.get(stage, 0) + self.last - before
        self.events[stage] += events
        self.laps += 1


class Generator:
    def __init__(
        self,
        task: Task,
        stages: Stages,
        matrix_element: Callable[[Array, Array, Array], Array],
        lockstep_scales: Callable[[Array, Array], None] | None,
        grid: Array | None,
        watch: Stopwatch,
    ) -> None:
        self._task, self._stages, self._grid, self._watch = task, stages, grid, watch
        self._matrix_element, self._lockstep_scales = matrix_element, lockstep_scales
        pdg_ids = task.channels[0].pdg_ids
        self._random = np.random.default_rng([task.seed, task.number, bool(task.events_file)])
        bodies = len(layout.body_limits(pdg_ids, task.physics))
        protons = task.physics.beams == "protons"
        self._channels = sampling.Channels(bodies, protons, task.points, self._random)
        self._setup = layout.setup_array(pdg_ids, task.physics, len(self._channels.shares))
        self._steps = (
            layout.clusterings(layout.kinds_of(pdg_ids)) if task.physics.scale == "clustered" else 0
        )
        self._beams = np.array(
            [list(map(flavour_index, channel.pdg_ids[:2])) for channel in task.channels]
        )
        self._parameters = np.array(standard_model.parameters())
        self._momenta, self._weights = np.empty((BATCH, len(pdg_ids), 4)), np.empty(BATCH)
        self._bodies = np.empty((BATCH, bodies, layout.STATE))
        self._numbers = np.empty((BATCH, 3 * bodies + layout.MORE_NUMBERS))
        self._scratch = np.empty(SCRATCH_WORDS, np.int64)
        self._kept: list[tuple[Array, ...]] = []
        self._largest = 0.0
        self._checked: list[Any] = [[], [], []]
        watch.lap("initialisation")
        # Its first call makes its workspace. No helicities are searched for: the build has done that.
        at_rest = np.zeros((1, len(pdg_ids), 4))
        matrix_element(at_rest, np.ones(1), self._parameters)
        watch.lap("me_setup")

    def _scales(self, momenta: Array) -> Array:
        scales = np.empty((len(momenta), 2 + self._steps))
        if self._task.physics.scale == "fixed":
            scales[:] = layout.Z_MASS2, self._task.physics.alpha_s
        elif self._lockstep_scales:
            self._lockstep_scales(momenta, scales)
        else:
            self._stages(
                "scales", self._setup, momenta, len(momenta), self._steps, scales, self._scratch
            )
        return scales

    def _luminosities(self, momenta: Array, scales: Array) -> Array:
        found = np.ones((len(momenta), len(self._beams)))
        if self._grid is not None:
            fractions, hard = (
                momenta[:, :2, 0] * (2 / self._task.physics.sqrt_s),
                scales[:, 0].copy(),
            )
            self._stages(
                "densities",
                self._grid,
                fractions,
                hard,
                len(found),
                self._beams,
                len(self._beams),
                found,
                self._scratch,
            )
        return found

    def weighted_batch(self, points: int) -> tuple[Array, Array, Array, Array]:
        """The accepted points' weights in pb, momenta, scales, and each channel's luminosity."""
        lap = self._watch.lap
        self._stages(
            "phase_space",
            self._setup,
            self._channels.tables,
            self._channels.reached,
            self._random.random(out=self._numbers[:points]),
            points,
            self._momenta,
            self._weights,
            self._bodies,
            self._scratch,
        )
        count = int(self._scratch[0])
        momenta, weights = self._momenta[:count], self._weights[:count]
        lap("phase_space", points)
        if not count:
            return weights, momenta, weights, weights
        scales = self._scales(momenta)
        lap("scales", count)
        luminosities = self._luminosities(momenta, scales)
        weights *= luminosities.sum(1)
        lap("densities", count)
        values = self._matrix_element(momenta, scales[:, 1].copy(), self._parameters)
        if not values.min() >= 0:
            raise WrongAnswer(f"the matrix element refuses {momenta[np.argmin(values)].tolist()}")
        lap("me", count)
        weights *= values
        self._stages("reweight", self._setup, scales, count, self._steps, weights)
        if not self._checked[0]:
            self._checked = [a[-CHECKED_EVENTS:].tolist() for a in (momenta, scales, values)]
        lap("reweighting", count)
        return weights, momenta, scales, luminosities

    def _batches(self, points: int) -> Iterator[tuple[Array, Array, Array, Array]]:
        made = (
            self.weighted_batch(min(BATCH, points - first)) for first in range(0, points, BATCH)
        )
        return (batch for batch in made if len(batch[0]))

    def _keep(self, weights: Array, *rest: Array) -> None:
        """Hit or miss against the largest weight so far; `_write` applies the final one."""
        self._largest = max(self._largest, weights.max())
        tickets = weights / (1 - self._random.random(len(weights)))
        chosen = np.flatnonzero(tickets > self._largest)
        self._kept.append(
            tuple(array[chosen] for array in (tickets, self._random.random(len(weights)), *rest))
        )

    def _write(self, file: TextIO) -> None:
        for tickets, picks, momenta, scales, luminosities in self._kept:
            for i in np.flatnonzero(tickets > self._largest):
                reached = np.cumsum(luminosities[i])
                channel = self._task.channels[
                    np.searchsorted(reached, picks[i] * reached[-1], "right")
                ]
                file.write(
                    lhe.event(
                        channel.pdg_ids,
                        momenta[i].tolist(),
                        channel.mirrored,
                        scales[i, 0] ** 0.5,
                        scales[i, 1],
                    )
                )

    def _train(self, weights: Array) -> None:
        channels = self._channels
        credits = channels.credits(weights)
        arguments = (self._bodies, credits, len(credits), channels.sums, self._scratch)
        self._stages("accumulate", self._setup, channels.tables, *arguments)
        self._watch.lap("grid_update", len(weights))

    def run(self, file: TextIO | None) -> Integral:
        total = squares = 0.0
        *training, counted = sampling.iterations(self._task.points)
        for points in training:
            for weights, *_ in self._batches(points):
                self._train(weights)
            self._channels.learn()
            self._watch.lap("grid_update")
        for weights, *rest in self._batches(counted):
            total, squares = total + weights.sum(), squares + float(weights @ weights)
            self._keep(weights, *rest)
            self._watch.lap("unweighting", len(weights))
        if file:
            self._write(file)
            file.flush()
        self._watch.lap("unweighting")
        mean = total / counted
        variance = max(0.0, squares / counted - mean**2) / max(1, counted - 1)
        return Integral(mean, variance, self._largest / counted, *self._checked)
