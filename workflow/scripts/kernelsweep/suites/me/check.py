"""Events whose matrix elements are known, to be mixed into every timed batch."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernelsweep.measure.sample import WrongAnswer
from kernelsweep.suites.me import model
from kernelsweep.suites.me.kernel_cpu import Array, CpuKernel
from kernelsweep.suites.me.process import Process
from kernelsweep.suites.me.rambo import random_events
from kernelsweep.suites.me.reference import reference_file

TOLERANCE = 1e-10
# Points without cuts come closer to poles, where rounding errors grow.
UNCUT_TOLERANCE = 1e-8
ALPHA_S = np.array([model.ALPHA_S])


def compare(found: Array, expected: Array, tolerance: float, against: str) -> None:
    error = np.max(np.abs(found / expected - 1))
    if not error <= tolerance:  # written so that NaN fails
        raise WrongAnswer(
            f"|M|^2 differs from {against} by {error:.1e}; {tolerance:.0e} is allowed"
        )


def boosted(momenta: Array, rapidity: float, axis: int) -> Array:
    moved = momenta.copy()
    moved[..., 0] = np.cosh(rapidity) * momenta[..., 0] + np.sinh(rapidity) * momenta[..., axis]
    moved[..., axis] = np.sinh(rapidity) * momenta[..., 0] + np.cosh(rapidity) * momenta[..., axis]
    return moved


@dataclass(frozen=True)
class KnownEvents:
    momenta: Array
    expected: Array
    tolerance: float
    source: str

    def places(self, events: int) -> np.ndarray:
        """Spread over a batch, with its first and last event among them."""
        return np.linspace(0, events - 1, min(events, len(self.momenta))).astype(int)

    def check(self, results: Array) -> None:
        places = self.places(len(results))
        compare(results[places], self.expected[: len(places)], self.tolerance, self.source)
        if not np.all(np.isfinite(results) & (results > 0)):
            raise WrongAnswer("some |M|^2 are not finite and positive")


def known_events(process: Process, builds: dict[str, Path]) -> KnownEvents:
    if path := reference_file(process):
        points = json.loads(path.read_text())["points"]
        momenta, expected = (np.array([p[name] for p in points]) for name in ("momenta", "me2"))
        return KnownEvents(momenta, expected, TOLERANCE, "MadGraph's values")
    scalar = CpuKernel(builds["scalar"])
    momenta = random_events(process.masses, 16, seed=1)
    # A boost changes the gluons' gauge too. Only the top's width breaks that invariance.
    at_rest, moving = (scalar(p, ALPHA_S, 0.0) for p in (momenta, boosted(momenta, 0.5, axis=1)))
    compare(moving, at_rest, UNCUT_TOLERANCE, "its value in another frame")
    expected = scalar(momenta, ALPHA_S, model.TOP_WIDTH)
    return KnownEvents(
        momenta, expected, UNCUT_TOLERANCE, "the scalar build and Lorentz invariance"
    )
