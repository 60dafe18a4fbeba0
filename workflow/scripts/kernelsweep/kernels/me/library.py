"""kernelsweep.matrix_element"""

import functools
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.backends import transfer
from kernelsweep.backends.in_process import available, built, built_for_gpu, choice
from kernelsweep.backends.load_cuda import Device
from kernelsweep.kernels.me.codegen.options import PRECISIONS
from kernelsweep.kernels.me.kernel_cpu import Array, CpuKernel
from kernelsweep.kernels.me.kernel_cuda import CudaKernel
from kernelsweep.kernels.me.physics.events import b_mass_in, why_refused
from kernelsweep.kernels.me.physics.param_card import read_card
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.physics.standard_model import ALPHA_S, BOTTOM, Model

EVENTS_PER_CALL = 2**16  # bounds what is copied from a strided array
_BUILDER = "kernelsweep.kernels.me.codegen.emit_"
_B_MASS_EVENTS = 64


@functools.cache
def _cpu_kernel(backend: str, **options: Any) -> CpuKernel:
    return CpuKernel(built(f"{_BUILDER}cpu", backend, **options))


@functools.cache
def _gpu_kernel(gpu: int, **options: Any) -> CudaKernel:
    return CudaKernel(built_for_gpu(f"{_BUILDER}cuda", gpu, **options))


@functools.lru_cache(maxsize=64)
def _model(**inputs: float) -> tuple[Model, Array]:
    return (model := Model(**inputs)), np.array([*model.parameters.values()], float)


def _real_array(name: str, values: Any) -> Any:
    array = transfer.as_cupy(values) if transfer.is_on_gpu(values) else np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _on_host(array: Any) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.get()


def _require_valid(couplings: np.ndarray) -> None:
    is_one = couplings.size == 1  # for which numpy's reductions would be slow
    least = couplings.item() if is_one else couplings.min(initial=1)
    most = least if is_one else couplings.max(initial=1)
    if not (least >= 0 and most < np.inf):
        first = np.argmin((couplings >= 0) & (couplings < np.inf))
        where = f" (event {first})" * (couplings.size > 1)
        raise ValueError(
            f"alpha_s must be finite and not negative, and is {couplings.flat[first]}{where}"
        )


def _couplings(alpha_s: Any, events: Any) -> Any:
    """Left on the GPU only if the events are there too. The kernel then checks them."""
    couplings, count = _real_array("alpha_s", alpha_s), len(events)
    if couplings.shape not in ((), (1,), (count,)):
        raise ValueError(
            f"alpha_s must be one number or {count}, one per event, not {couplings.shape}"
        )
    if couplings.size == 1 or np.ndarray in (type(events), type(couplings)):
        _require_valid(couplings := _on_host(couplings))
    return couplings


def _first_refused(values: Array) -> int | None:
    if not len(values) or (values.min() >= 0 and values.max() < np.inf):
        return None
    return int(np.argmin((values >= 0) & (values < np.inf)))


def _on_cpu(
    kernel: CpuKernel, events: np.ndarray, couplings: np.ndarray, parameters: Array
) -> tuple[Array, int | None]:
    results = np.empty(len(events))
    for start in range(0, len(events), EVENTS_PER_CALL):
        part = slice(start, start + EVENTS_PER_CALL)
        coupling = np.ascontiguousarray(couplings[part] if couplings.size > 1 else couplings, float)
        kernel(np.ascontiguousarray(events[part], float), coupling, parameters, results[part])
        if (first := _first_refused(results[part])) is not None:
            return results, start + first
    return results, None


def _on_gpu(
    kernel: CudaKernel, events: Any, couplings: Any, parameters: Array
) -> tuple[Any, int | None]:
    if isinstance(events, np.ndarray):
        return (results := kernel(events, couplings, parameters)), _first_refused(results)
    cupy = kernel.device.cupy
    if couplings.size == 1:
        alpha_s = float(couplings.item())
    else:
        alpha_s = cupy.ascontiguousarray(cupy.asarray(couplings), float)
    results, first = kernel.on_device(cupy.ascontiguousarray(events, float), alpha_s, parameters)
    if first is not None:
        _require_valid(_on_host(couplings))
    return results, first


def matrix_element(
    process: str,
    momenta: Any,
    backend: str | None = None,
    precision: str = "double",
    alpha_s: Any = None,
    top_width: float | None = None,
    *,
    top_mass: float | None = None,
    b_mass: float | None = None,
    z_mass: float | None = None,
    z_width: float | None = None,
    alpha_ew: float | None = None,
    fermi_constant: float | None = None,
    param_card: str | os.PathLike[str] | None = None,
) -> Any:
    """|M|^2 per event, summed over helicities and colours and averaged as MadGraph does.

    `momenta[event, particle]` is (E, px, py, pz) in GeV, in the order of the process string. `alpha_s` is
    one number, or one per event. An argument goes before the card, and that before MadGraph's default.
    The first event that is not finite, on shell and conserving momentum raises ValueError.
    The result is on the host or the GPU, as `momenta` is, and by default it is computed there.
    """
    try:
        parsed = parse_process(process)
    except ValueError as error:
        raise ValueError(f"cannot compute {process!r}: {error}") from None
    backend = transfer.backend_for(momenta, backend)
    if backend == "cuda":
        available(backend)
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
    couplings = _couplings(usual if alpha_s is None else alpha_s, events)
    if (has_b := BOTTOM in pdg_ids or -BOTTOM in pdg_ids) and "b_mass" not in inputs:
        inputs["b_mass"] = b_mass_in(_on_host(events[:_B_MASS_EVENTS]), pdg_ids)
    model, parameters = _model(**inputs)
    options: dict[str, Any] = {
        "process": str(parsed),
        "precision": choice("precision", precision, PRECISIONS),
        "massive_b": has_b and model.b_mass > 0,
    }
    if backend == "cuda":
        with nullcontext() if isinstance(events, np.ndarray) else events.device:
            kernel = _gpu_kernel(Device().number, **options)
            results, first = _on_gpu(kernel, events, couplings, parameters)
    else:
        results, first = _on_cpu(_cpu_kernel(backend, **options), events, couplings, parameters)
    if first is not None:
        event, value = _on_host(events[first]), results[first].item()
        raise ValueError(f"event {first}: {why_refused(event, parsed, model, value)}")
    return results
