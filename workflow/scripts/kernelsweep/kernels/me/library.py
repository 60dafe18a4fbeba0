"""kernelsweep.matrix_element"""

import functools

import numpy as np
from numpy.typing import ArrayLike

from kernelsweep.backends.in_process import built, choice
from kernelsweep.kernels.me.codegen.options import PRECISIONS
from kernelsweep.kernels.me.kernel_cpu import Array, CpuKernel
from kernelsweep.kernels.me.kernel_cuda import CudaKernel
from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.kernels.me.physics.process import parse_process

EVENTS_PER_CALL = 2**16  # bounds what is copied, to a GPU or from a strided array


@functools.cache
def _kernel(process: str, backend: str, precision: str) -> CpuKernel | CudaKernel:
    side, kind = ("cuda", CudaKernel) if backend == "cuda" else ("cpu", CpuKernel)
    return kind(
        built(
            f"kernelsweep.kernels.me.codegen.emit_{side}",
            backend,
            process=process,
            precision=precision,
        )
    )


def _real_array(name: str, values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _check_convention(event: np.ndarray, masses: tuple[float, ...]) -> None:
    """Check one event's momenta. That is cheap, and shows a wrong order or a wrong mass."""
    allowed = 1e-3 * np.abs(event).max()
    energies = np.sqrt(np.square(event[:, 1:]).sum(1) + np.square(masses))
    missing = event[:2].sum(0) - event[2:].sum(0)
    if np.abs(event[:, 0] - energies).max() > allowed or np.abs(missing).max() > allowed:
        raise ValueError(
            f"momenta must be (E, px, py, pz) in GeV, conserved, with the masses {masses}; the first event's are not"
        )


def matrix_element(
    process: str,
    momenta: ArrayLike,
    backend: str = "native",
    precision: str = "double",
    alpha_s: ArrayLike = standard_model.ALPHA_S,
    top_width: float = standard_model.TOP_WIDTH,
) -> Array:
    """|M|^2 per event, summed over helicities and colours and averaged as MadGraph does.

    `momenta[event, particle]` is (E, px, py, pz) in GeV, on shell, in the order of the process
    string. `alpha_s` is one number, or one per event. The first call for a process compiles it.
    """
    try:
        parsed = parse_process(process)
    except ValueError as error:
        raise ValueError(f"cannot compute {process!r}: {error}") from None
    events, couplings = _real_array("momenta", momenta), _real_array("alpha_s", alpha_s)
    particles = len(parsed.pdg_ids)
    if events.shape[1:] != (particles, 4):
        raise ValueError(
            f"momenta for {parsed} need the shape (events, {particles}, 4), not {events.shape}"
        )
    if couplings.shape not in ((), (1,), (len(events),)):
        raise ValueError(
            f"alpha_s must be one number or {len(events)}, one per event, not {couplings.shape}"
        )
    if not 0 <= top_width < np.inf:
        raise ValueError(f"top_width must be zero or more, not {top_width}")
    kernel = _kernel(str(parsed), backend.lower(), choice("precision", precision, PRECISIONS))
    if len(events):
        _check_convention(events[0].astype(float), parsed.masses)
    parameters, results = np.array(standard_model.parameters(top_width)), np.empty(len(events))
    for start in range(0, len(events), EVENTS_PER_CALL):
        part = slice(start, start + EVENTS_PER_CALL)
        coupling = np.ascontiguousarray(couplings[part] if couplings.size > 1 else couplings, float)
        kernel(np.ascontiguousarray(events[part], float), coupling, parameters, results[part])
    return results
