"""The `me` suite's axes and metrics."""

import re
from typing import Any

from kernelsweep.backends.memory import require_memory
from kernelsweep.backends.targets import BACKENDS
from kernelsweep.kernels.me.codegen.options import PRECISIONS, CodeOptions
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.reference import reference_file
from kernelsweep.model.build import AUTO, Build
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Axis, Recipe
from kernelsweep.suites.axes import (
    is_on_cpu,
    is_on_gpu,
    on_cuda,
    one_of,
    or_auto,
    warp_multiple,
    whole_number,
    yes_or_no,
)
from kernelsweep.suites.base import BaseSuite
from kernelsweep.wording import nearest

# By the number of particles: a batch that takes scalar code 20 to 200 ms.
_EVENTS = {4: 65536, 5: 16384, 6: 2048}
_CODE_AXES = ("process", "precision", "order", "inline", "parameters")


def process_axis(text: str) -> str:
    try:
        return str(parse_process(text))
    except ValueError as error:
        raise ValueError(f"The process cannot be computed: {error}.") from None


def _order(text: str) -> str:
    order = re.sub(r"[_ ]", "-", text.lower())
    if not re.fullmatch(r"numbered|first-use|shuffle-\d+", order):
        raise ValueError(nearest(text, ["numbered", "first-use", "shuffle-1", "shuffle-2"]))
    return order


def _default_events(cell: Any) -> int:
    return _EVENTS.get(len(parse_process(cell["process"]).pdg_ids), 256)


class MatrixElementSuite(BaseSuite):
    axes = {
        "process": Axis(process_axis, "g g > t t~ g g"),
        "backend": Axis(one_of(*BACKENDS), "native"),
        "precision": Axis(one_of(*PRECISIONS), CodeOptions.precision),
        "order": Axis(_order, CodeOptions.order),
        "inline": on_cuda(or_auto(yes_or_no), AUTO, "false"),
        "parameters": Axis(one_of("runtime", "compiled"), CodeOptions.parameters),
        "threads": Axis(whole_number(1, 1024), 1, applies=is_on_cpu),
        "block": on_cuda(or_auto(warp_multiple), AUTO, 128, is_on_gpu),
        "events": Axis(whole_number(1, 2**30), _default_events),
    }
    reading = Reading(
        [
            Metric("throughput", "1/s", "higher", rate_of="me"),
            Metric("throughput_with_phase_space", "1/s", better=None),
            Metric("throughput_with_random_numbers", "1/s", "higher", rate_of="total"),
            Metric("total", "s"),
            Metric("random_numbers", "s", phase_of="total"),
            Metric("phase_space", "s", phase_of="total"),
            Metric("me", "s", phase_of="total", kernel=True),
            Metric("transfer", "s", phase_of="total"),
            Metric("startup", "s", better=None),
            Metric("operations_per_event", "", better=None),
            Metric("gflops", "", better=None),
            Metric("median_error", "", better=None),
            Metric("largest_error", "", better=None),
        ]
    )

    def recipe(self, cell: Any, hardware: Hardware) -> Recipe:
        process, backend = parse_process(cell["process"]), cell["backend"]
        needed = cell["events"] * len(process.pdg_ids) * 64
        require_memory(needed, hardware.memory_bytes, "at most can be free on this machine")
        code = {axis: cell[axis] for axis in _CODE_AXES}
        options = {axis: cell[axis] for axis in ("process", "precision", "events")}
        if backend == "cuda":
            if cell["threads"] > 1:
                raise Unavailable("`threads` is for CPUs; a GPU has `block`")
            if hardware.gpu:
                require_memory(
                    needed, hardware.gpu.memory_bytes, f"at most can be free on {hardware.gpu.name}"
                )
            side, code = "cuda", code | {"block": cell["block"]}
        else:
            side, options = "cpu", options | {"threads": cell["threads"]}
            code["inline"] = "true" if cell["inline"] == "true" else CodeOptions.inline
        builds = {"kernel": Build(f"kernelsweep.kernels.me.codegen.emit_{side}", backend, code)}
        if reference_file(process) is None or cell["precision"] != "double":
            plain = {axis: getattr(CodeOptions(cell["process"]), axis) for axis in _CODE_AXES}
            builds["scalar"] = Build("kernelsweep.kernels.me.codegen.emit_cpu", "none", plain)
        return Recipe(
            f"kernelsweep.suites.me.sample_{side}",
            options,
            backend,
            builds,
            cell["threads"],
            memory_bytes=needed,
        )
