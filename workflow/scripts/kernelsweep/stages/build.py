"""Make a build, or a batch of them. The job succeeds even if one fails: its cells will say why."""

from pathlib import Path

from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.layout import request_of
from kernelsweep.measure import building
from kernelsweep.model.requests import BuildRequest
from kernelsweep.records import load_record


def main(results: Path, job: str) -> None:
    hardware = probe_hardware()
    builds = load_record(BuildRequest, results / request_of(job)).builds.items()
    building.build(dict(building.localised(results / name, one, hardware) for name, one in builds))
    (results / job).mkdir(parents=True, exist_ok=True)  # a batch has no other output
