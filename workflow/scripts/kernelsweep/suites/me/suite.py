"""The `me` suite's axes and metrics."""

from typing import Any

from kernelsweep.backends.probe import Hardware
from kernelsweep.backends.targets import BACKENDS
from kernelsweep.logs.metric import Metric
from kernelsweep.logs.reading import Reading
from kernelsweep.suites.interface import (
    Axis,
    Build,
    Recipe,
    Suite,
    one_of,
    require_memory,
    whole_number,
)
from kernelsweep.suites.me.process import parse_process
from kernelsweep.suites.me.reference import reference_file

# By the number of particles: a batch that takes scalar code 10 to 100 ms.
_EVENTS = {4: 32768, 5: 8192, 6: 1024}


def _process(text: str) -> str:
    try:
        return str(parse_process(text))
    except ValueError as error:
        raise ValueError(f"The process cannot be computed: {error}.") from None


def _default_events(cell: Any) -> int:
    return _EVENTS.get(len(parse_process(cell["process"]).pdg_ids), 128)


def _recipe(cell: Any, hardware: Hardware) -> Recipe:
    process, backend = parse_process(cell["process"]), cell["backend"]
    input_bytes = cell["events"] * len(process.pdg_ids) * 32
    require_memory(2 * input_bytes, hardware.memory_bytes, "this machine")
    side = "cuda" if backend == "cuda" else "cpu"
    if side == "cuda" and hardware.gpu:
        require_memory(2 * input_bytes, hardware.gpu.memory_bytes, hardware.gpu.name)
    options = {"process": cell["process"]}
    builds = {"kernel": Build(f"kernelsweep.suites.me.emit_{side}", backend, options)}
    if reference_file(process) is None:
        builds["scalar"] = Build("kernelsweep.suites.me.emit_cpu", "none", options)
    sampler = f"kernelsweep.suites.me.sample_{side}"
    return Recipe(sampler, options | {"events": cell["events"]}, backend, builds)


SUITE = Suite(
    axes={
        "process": Axis(_process, "g g > t t~ g g"),
        "backend": Axis(one_of(*BACKENDS), "native"),
        "events": Axis(whole_number(1, 2**30), _default_events),
    },
    reading=Reading([Metric("throughput", "1/s", "higher", rate_of="me"), Metric("me", "s")]),
    recipe=_recipe,
)
