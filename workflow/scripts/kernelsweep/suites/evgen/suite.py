"""The `evgen` suite's settings, axes and metrics."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, create_model

from kernelsweep.backends.targets import BACKENDS
from kernelsweep.files import digest
from kernelsweep.inputs.hashes import content_hash
from kernelsweep.kernels.evgen import layout
from kernelsweep.kernels.evgen.layout import FEWEST_POINTS
from kernelsweep.kernels.evgen.subprocesses import normal_form, subprocesses
from kernelsweep.kernels.me.codegen.options import CodeOptions
from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.layout import EVENTS
from kernelsweep.model.build import Build
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Hardware
from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Axis, Recipe
from kernelsweep.suites.axes import one_of, positive_number, whole_number
from kernelsweep.suites.base import BaseSuite
from kernelsweep.suites.settings import BenchmarkSettings, Section, SettingError

_KERNELS = "kernelsweep.kernels.evgen"
_Positive = Annotated[float, Field(gt=0, lt=1e6)]
_cuts: Any = {name: (_Positive, value) for name, value in layout.CUTS.items()}
Cuts: Any = create_model("Cuts", __base__=Section, **_cuts)


class EvgenSettings(BenchmarkSettings):
    pdf: str | None = None  # an LHAPDF 6 member, or its set's folder
    alpha_s: Annotated[float, Field(gt=0, le=0.2)] = 0.130  # at the Z mass
    cuts: Cuts = Cuts()


def _process(text: str) -> str:
    try:
        if any(any(parse_process(process).masses[:2]) for process in subprocesses(text)):
            raise ValueError("a top cannot be a beam")
    except ValueError as error:
        raise ValueError(f"The process cannot be computed: {error}.") from None
    return normal_form(text)


def _names_protons(cell: Any) -> bool:
    return bool({"p", "j"} & set(cell["process"].split()[:2]))


def _default_points(cell: Any) -> int:
    """Enough that a worker computes for longer than it takes to start."""
    found = subprocesses(cell["process"])
    coloured = sum(
        not standard_model.is_lepton(pdg) for pdg in next(iter(found.values()))[0].pdg_ids
    )
    return 100_000 * len(found) if coloured > 6 else max(400_000, 250_000 * len(found))


def _me_build(process: str, backend: str) -> Build:
    """The same build as the `me` suite's, so the two share it."""
    options = asdict(CodeOptions(process))
    del options["massive_b"]
    if backend != "cuda":
        del options["block"]
    return Build(
        f"kernelsweep.kernels.me.codegen.emit_{'cuda' if backend == 'cuda' else 'cpu'}",
        backend,
        options,
    )


def _grid_build(pdf: str | None, results: Path) -> Build:
    if not pdf:
        return Build(f"{_KERNELS}.grid_file", None, {"member": None})
    path = Path(os.path.expanduser(pdf))
    member = min(path.glob("*_0000.dat*"), default=path) if path.is_dir() else path
    if not member.is_file():
        raise SettingError("pdf", f"{pdf} is neither a grid file nor a folder with a *_0000.dat.")
    return Build(
        f"{_KERNELS}.grid_file",
        None,
        {"member": str(member)},
        content=content_hash(member, results),
    )


_AXES = {
    "process": Axis(_process, "p p > e+ e- j"),
    "backend": Axis(one_of(*BACKENDS), "native"),
    "beams": Axis(
        one_of("protons", "partons"), lambda cell: "protons" if _names_protons(cell) else "partons"
    ),
    "sqrt_s": Axis(positive_number, lambda cell: "13000" if cell["beams"] == "protons" else "1500"),
    "scale": Axis(one_of("fixed", "clustered"), "fixed"),
    "scale_update": Axis(
        one_of("scalar", "vector"), "scalar", applies=lambda cell: cell["scale"] == "clustered"
    ),
    "launcher": Axis(one_of("spawn", "persistent"), "spawn"),
    "events": Axis(whole_number(FEWEST_POINTS, 10**10), _default_points),
    "seed": Axis(whole_number(0, 2**32), 1),
}
_METRICS = [
    Metric("total", "s"),
    Metric("me", "s", phase_of="total", kernel=True),
    Metric("me_setup", "s", better=None, phase_of="total", kernel=True),
    Metric("initialisation", "s", better=None, phase_of="total"),
    Metric("phase_space", "s", phase_of="total"),
    Metric(
        "scales",
        "s",
        phase_of="total",
        scalar_where=(("scale", "clustered"), ("scale_update", "scalar")),
    ),
    *(
        Metric(stage, "s", phase_of="total")
        for stage in ("densities", "reweighting", "grid_update", "unweighting", "launch")
    ),
    *(Metric(cause, "s", better=None, phase_of="launch") for cause in layout.LAUNCH_CAUSES),
    Metric("cross_section", "pb", better=None),
    Metric("cross_section_error", "pb", better=None),
    Metric("unweighted_events", "", better=None),
]


class EvgenSuite(BaseSuite):
    schema = EvgenSettings
    settings: EvgenSettings
    axes = _AXES
    reading = Reading(_METRICS)

    def recipe(self, cell: Any, hardware: Hardware) -> Recipe:
        settings, grid = self.settings, _grid_build(self.settings.pdf, self.workspace.results)
        backend, found = cell["backend"], subprocesses(cell["process"])
        pdg_ids = next(iter(found.values()))[0].pdg_ids
        if cell["beams"] == "partons" and _names_protons(cell):
            raise Unavailable("a process with p needs `beams: protons`")
        if cell["beams"] == "protons" and any(map(standard_model.is_lepton, pdg_ids[:2])):
            raise Unavailable("protons hold no leptons; use `beams: partons`")
        if cell["events"] < FEWEST_POINTS * len(found):
            raise Unavailable(
                f"its {len(found)} subprocesses need at least {FEWEST_POINTS * len(found)} events"
            )

        builds = {"stages": Build(f"{_KERNELS}.build_stages", "native")}
        for process in found:
            builds |= {
                f"me {process}": _me_build(process, backend),
                f"scalar {process}": _me_build(process, "none"),
            }
        if cell["beams"] == "protons":
            builds["grid"] = grid
        if (cell["scale"], cell["scale_update"]) == ("clustered", "vector"):
            shape = {"kinds": layout.kinds_of(pdg_ids), "alpha_s": settings.alpha_s}
            builds["scales"] = Build(
                f"{_KERNELS}.build_scales_{'cuda' if backend == 'cuda' else 'cpu'}", backend, shape
            )
        options = {
            name: cell[name] for name in ("process", "events", "beams", "scale", "launcher", "seed")
        }
        options |= {
            "sqrt_s": float(cell["sqrt_s"]),
            "alpha_s": settings.alpha_s,
            "cuts": settings.cuts.model_dump(),
        }
        name = cell["process"].translate(str.maketrans(">~+-", "_xpm", " "))
        merged = (
            self.workspace.results
            / EVENTS
            / f"{name}-{backend}-{digest(cell, options, grid.content)[:8]}.lhe"
        )
        return Recipe(
            "kernelsweep.suites.evgen.sample",
            options | {"on_gpu": backend == "cuda", "merged_file": str(merged)},
            backend,
            builds,
        )
