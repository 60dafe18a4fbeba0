"""kernelsweep.matrix_element"""

import functools
import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kernelsweep.backends.in_process import built, choice
from kernelsweep.kernels.me.codegen.options import PRECISIONS
from kernelsweep.kernels.me.kernel_cpu import Array, CpuKernel
from kernelsweep.kernels.me.kernel_cuda import CudaKernel
from kernelsweep.kernels.me.physics.events import b_mass_in, why_refused
from kernelsweep.kernels.me.physics.param_card import read_card
from kernelsweep.kernels.me.physics.process import Process, parse_process
from kernelsweep.kernels.me.physics.standard_model import ALPHA_S, BOTTOM, Model

EVENTS_PER_CALL = 2**16  # bounds what is copied, to a GPU or from a strided array


@functools.cache
def _kernel(
    process: Process, backend: str, precision: str, massive_b: bool
) -> CpuKernel | CudaKernel:
    side, kind = ("cuda", CudaKernel) if backend == "cuda" else ("cpu", CpuKernel)
    options = {"process": str(process), "precision": choice("precision", precision, PRECISIONS)}
    return kind(
        built(
            f"kernelsweep.kernels.me.codegen.emit_{side}", backend, massive_b=massive_b, **options
        )
    )


@functools.lru_cache(maxsize=64)
def _model(**inputs: float) -> tuple[Model, Array]:
    return (model := Model(**inputs)), np.array([*model.parameters.values()], float)


def _real_array(name: str, values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _couplings(alpha_s: ArrayLike, events: int) -> np.ndarray:
    couplings = _real_array("alpha_s", alpha_s)
    if couplings.shape not in ((), (1,), (events,)):
        raise ValueError(
            f"alpha_s must be one number or {events}, one per event, not {couplings.shape}"
        )
    is_one = couplings.size == 1  # for which numpy's reductions would be slow
    least = couplings.item() if is_one else couplings.min(initial=1)
    most = least if is_one else couplings.max(initial=1)
    if not (least >= 0 and most < np.inf):
        first = np.argmin((couplings >= 0) & (couplings < np.inf))
        where = f" (event {first})" * (couplings.size > 1)
        raise ValueError(
            f"alpha_s must be finite and not negative, and is {couplings.flat[first]}{where}"
        )
    return couplings


def matrix_element(
    process: str,
    momenta: ArrayLike,
    backend: str = "native",
    precision: str = "double",
    alpha_s: ArrayLike | None = None,
    top_width: float | None = None,
    *,
    top_mass: float | None = None,
    b_mass: float | None = None,
    z_mass: float | None = None,
    z_width: float | None = None,
    alpha_ew: float | None = None,
    fermi_constant: float | None = None,
    param_card: str | os.PathLike[str] | None = None,
) -> Array:
    """|M|^2 per event, summed over helicities and colours and averaged as MadGraph does.

    `momenta[event, particle]` is (E, px, py, pz) in GeV, in the order of the process string. `alpha_s` is
    one number, or one per event. An argument goes before the card, and that before MadGraph's default.
    The first event that is not finite, on shell and conserving momentum raises ValueError.
    """
    try:
        parsed = parse_process(process)
    except ValueError as error:
        raise ValueError(f"cannot compute {process!r}: {error}") from None
    events, pdg_ids = _real_array("momenta", momenta), parsed.pdg_ids
    if events.shape[1:] != (len(pdg_ids), 4):
        raise ValueError(
            f"momenta for {parsed} need the shape (events, {len(pdg_ids)}, 4), not {events.shape}"
        )
    given = {
        "top_mass": top_mass, "top_width": top_width, "b_mass": b_mass, "z_mass": z_mass,
        "z_width": z_width, "alpha_ew": alpha_ew, "fermi_constant": fermi_constant,
    }  # fmt: skip
    inputs = read_card(Path(param_card).expanduser(), pdg_ids) if param_card else {}
    inputs |= {name: float(value) for name, value in given.items() if value is not None}
    usual = inputs.pop("alpha_s", ALPHA_S)
    couplings = _couplings(usual if alpha_s is None else alpha_s, len(events))
    if (has_b := BOTTOM in pdg_ids or -BOTTOM in pdg_ids) and "b_mass" not in inputs:
        inputs["b_mass"] = b_mass_in(events, pdg_ids)
    model, parameters = _model(**inputs)
    kernel = _kernel(parsed, backend.lower(), precision, has_b and model.b_mass > 0)
    results = np.empty(len(events))
    for start in range(0, len(events), EVENTS_PER_CALL):
        part = slice(start, start + EVENTS_PER_CALL)
        coupling = np.ascontiguousarray(couplings[part] if couplings.size > 1 else couplings, float)
        values = kernel(
            np.ascontiguousarray(events[part], float), coupling, parameters, results[part]
        )
        if not (values.min() >= 0 and values.max() < np.inf):
            first = start + int(np.argmin((values >= 0) & (values < np.inf)))
            raise ValueError(
                f"event {first}: {why_refused(events[first], parsed, model, results[first])}"
            )
    return results
