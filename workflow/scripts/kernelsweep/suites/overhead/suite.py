"""The `overhead` suite's axes and metrics."""

from typing import Any

from kernelsweep.model.build import Build
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Axis, Cell, Recipe
from kernelsweep.suites.axes import one_of, whole_number, yes_or_no
from kernelsweep.suites.base import BaseSuite

_HERE, _KERNELS = "kernelsweep.suites.overhead", "kernelsweep.kernels.overhead"


def _has_threads(cell: Cell) -> bool:
    return cell["workload"] != "gpu-launch"


class OverheadSuite(BaseSuite):
    axes = {
        "workload": Axis(
            lambda text: one_of("imbalance", "qmc", "fork-join", "gpu-launch")(
                text.replace("_", "-")
            ),
            "imbalance",
        ),
        "scaling": Axis(one_of("strong", "weak"), "strong", applies=_has_threads),
        "schedule": Axis(one_of("static", "dynamic"), "static", applies=_has_threads),
        "pinning": Axis(yes_or_no, "true", applies=_has_threads),
        "ranks": Axis(whole_number(1, 1024), 1, applies=_has_threads),
        "threads": Axis(whole_number(1, 1024), 1, applies=_has_threads),
    }
    # The phases are averages over the threads, so they add up to the wall time.
    reading = Reading(
        [
            Metric("wall", "s"),
            *(
                Metric(name, "s", phase_of="wall")
                for name in ("work", "fork", "overhead", "launch", "synchronisation")
            ),
            *(Metric(name, "s", better=None, phase_of="overhead") for name in ("wait", "join")),
        ]
    )

    def recipe(self, cell: Any, hardware: Hardware) -> Recipe:
        if cell["workload"] == "gpu-launch":
            if cell["threads"] * cell["ranks"] > 1:
                raise Unavailable("gpu-launch has one rank and one thread")
            return Recipe(
                f"{_HERE}.sample_cuda",
                {},
                "cuda",
                {"kernel": Build(f"{_KERNELS}.build_cuda", "cuda")},
            )
        pinned = cell["pinning"] == "true"
        # Not tbb, where one thread may run several threads' iterations and hide their wait.
        environment = {
            "NUMBA_THREADING_LAYER_PRIORITY": "omp workqueue tbb",
            "OMP_PROC_BIND": cell["pinning"],
        }
        builds = {"kernel": Build(f"{_KERNELS}.build", "native", {"workload": cell["workload"]})}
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

    def needs_gpu(self, cell: Cell) -> bool:
        return not _has_threads(cell)
