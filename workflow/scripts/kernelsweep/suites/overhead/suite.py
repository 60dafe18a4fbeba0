"""The `overhead` suite's axes and metrics."""

from typing import Any

from kernelsweep.backends.probe import Hardware
from kernelsweep.logs.metric import Metric
from kernelsweep.logs.reading import Reading
from kernelsweep.suites.interface import Axis, Build, Recipe, Suite, one_of, whole_number

_ENVIRONMENT = {
    # Not tbb, where one thread may run several threads' iterations and hide their wait.
    "NUMBA_THREADING_LAYER": "default",
    "NUMBA_THREADING_LAYER_PRIORITY": "omp workqueue tbb",
    "OMP_PROC_BIND": "true",
}


def _recipe(cell: Any, _hardware: Hardware) -> Recipe:
    build = Build("kernelsweep.suites.overhead.workloads", "native", {"workload": cell["workload"]})
    return Recipe(
        "kernelsweep.suites.overhead.sample",
        {"threads": cell["threads"]},
        "native",
        {"kernel": build},
        cell["threads"],
        _ENVIRONMENT,
    )


SUITE = Suite(
    axes={
        "workload": Axis(one_of("imbalance"), "imbalance"),
        "threads": Axis(whole_number(1, 1024), 1),
    },
    # The phases are averages over the threads, so they add up to the wall time.
    reading=Reading(
        [
            Metric("wall", "s"),
            Metric("work", "s", phase_of="wall"),
            Metric("fork", "s", better=None, phase_of="wall"),
            Metric("overhead", "s", phase_of="wall"),
            Metric("wait", "s", better=None, phase_of="overhead"),
        ]
    ),
    recipe=_recipe,
)
