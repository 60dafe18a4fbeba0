"""The `overhead` suite's axes and metrics."""

from typing import Any

from kernelsweep.backends.probe import Hardware
from kernelsweep.backends.targets import Unavailable
from kernelsweep.logs.metric import Metric
from kernelsweep.logs.reading import Reading
from kernelsweep.suites.interface import Axis, Build, Recipe, Suite, one_of, whole_number, yes_or_no

_HERE = "kernelsweep.suites.overhead"


def _recipe(cell: Any, _hardware: Hardware) -> Recipe:
    if cell["workload"] == "gpu-launch":
        if cell["threads"] * cell["ranks"] > 1:
            raise Unavailable("gpu-launch has one rank and one thread")
        return Recipe(
            f"{_HERE}.sample_cuda", {}, "cuda", {"kernel": Build(f"{_HERE}.build_cuda", "cuda")}
        )
    pinned = cell["pinning"] == "true"
    # Not tbb, where one thread may run several threads' iterations and hide their wait.
    environment = {
        "NUMBA_THREADING_LAYER_PRIORITY": "omp workqueue tbb",
        "OMP_PROC_BIND": cell["pinning"],
    }
    builds = {"kernel": Build(f"{_HERE}.build", "native", {"workload": cell["workload"]})}
    return Recipe(
        f"{_HERE}.sample",
        cell,
        "native",
        builds,
        cell["threads"],
        environment,
        cell["ranks"],
        pinned=pinned,
    )


SUITE = Suite(
    axes={
        "workload": Axis(
            lambda text: one_of("imbalance", "qmc", "fork-join", "gpu-launch")(
                text.replace("_", "-")
            ),
            "imbalance",
        ),
        "scaling": Axis(one_of("strong", "weak"), "strong"),
        "schedule": Axis(one_of("static", "dynamic"), "static"),
        "pinning": Axis(yes_or_no, "true"),
        "ranks": Axis(whole_number(1, 1024), 1),
        "threads": Axis(whole_number(1, 1024), 1),
    },
    # The phases are averages over the threads, so they add up to the wall time.
    reading=Reading(
        [
            Metric("wall", "s"),
            *(
                Metric(name, "s", phase_of="wall")
                for name in ("work", "fork", "overhead", "launch", "synchronisation")
            ),
            *(Metric(name, "s", better=None, phase_of="overhead") for name in ("wait", "join")),
        ]
    ),
    recipe=_recipe,
    needs_gpu=lambda cell: cell["workload"] == "gpu-launch",
)
