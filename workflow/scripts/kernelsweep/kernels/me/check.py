"""Check a timed batch: its phase space, and its matrix elements."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kernelsweep.kernels.me.kernel_cpu import Array, CpuKernel
from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.kernels.me.physics.process import Process
from kernelsweep.kernels.me.reference import reference_file
from kernelsweep.model.failure import WrongAnswer

Kernel = Callable[[Array, Array, Array], Array]
TOLERANCES = {"double": 1e-10, "mixed": 1e-5, "single": 1e-4}
UNCUT = 100  # points without cuts come closer to poles, where rounding errors grow
CHECKED_EVENTS = 64
ALPHA_S = np.array([standard_model.ALPHA_S])
PARAMETERS = np.array(standard_model.parameters())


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


def _check_phase_space(momenta: Array, process: Process) -> None:
    energy = momenta[:, :2, 0].max()
    missing = momenta[:, :2].sum(1) - momenta[:, 2:].sum(1)
    off_shell = momenta[..., 0] ** 2 - (momenta[..., 1:] ** 2).sum(-1) - np.square(process.masses)
    if not (np.abs(missing).max() < 1e-6 * energy and np.abs(off_shell).max() < 1e-9 * energy**2):
        raise WrongAnswer("the events do not conserve momentum, or are off their mass shell")


class Known(NamedTuple):
    momenta: Array
    values: Array  # with PARAMETERS and ALPHA_S
    source: str
    leeway: float  # a factor for the tolerance


def known_points(process: Process, scalar: CpuKernel | None) -> Known:
    """`scalar` is needed if MadGraph's values are not shipped."""
    if path := reference_file(process):
        points = json.loads(path.read_text())["points"]
        momenta, values = (np.array([p[name] for p in points]) for name in ("momenta", "me2"))
        return Known(momenta, values, "MadGraph's values", 1)
    assert scalar
    momenta = np.empty((16, len(process.pdg_ids), 4))
    scalar.phase_space(np.random.default_rng(1).random((16, 4 * len(process.pdg_ids) - 8)), momenta)
    # A boost changes the gluons' gauge too. Only the top's width breaks that invariance.
    stable = np.array(standard_model.parameters(top_width=0))
    at_rest, moving = (scalar(p, ALPHA_S, stable) for p in (momenta, boosted(momenta, 0.5, 1)))
    compare(moving, at_rest, UNCUT * TOLERANCES["double"], "its value in another frame")
    values = scalar(momenta, ALPHA_S, PARAMETERS)
    return Known(momenta, values, "the scalar double build and Lorentz invariance", UNCUT)


class Checker:
    """The kernel must give the known values, and in the same call repeat some of its timed results."""

    def __init__(
        self, kernel: Kernel, process: Process, precision: str, builds: Mapping[str, Path]
    ) -> None:
        self._kernel, self._process = kernel, process
        self._tolerance = TOLERANCES[precision]
        self._scalar = CpuKernel(builds["scalar"]) if "scalar" in builds else None
        self._in_double = precision == "double"
        self._momenta, self._expected, self.source, leeway = known_points(process, self._scalar)
        self._tolerance *= leeway

    def __call__(self, momenta: Array, results: Array) -> dict[str, float]:
        """Returns the relative errors against double, if the kernel is not in double itself."""
        if not np.all(np.isfinite(results) & (results > 0)):
            raise WrongAnswer("some |M|^2 are not finite and positive")
        places = np.linspace(0, len(results) - 1, min(len(results), CHECKED_EVENTS)).astype(int)
        _check_phase_space(momenta[places], self._process)
        again = self._kernel(np.concatenate([self._momenta, momenta[places]]), ALPHA_S, PARAMETERS)
        compare(again[: len(self._momenta)], self._expected, self._tolerance, self.source)
        compare(results[places], again[len(self._momenta) :], 0, "a second call")
        if self._in_double:
            return {}
        assert self._scalar
        errors = np.abs(results[places] / self._scalar(momenta[places], ALPHA_S, PARAMETERS) - 1)
        return {"median_error": float(np.median(errors)), "largest_error": float(errors.max())}
