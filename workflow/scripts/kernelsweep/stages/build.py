"""Make a build, or a batch of them. The job succeeds even if one fails: its cells will say why."""

import shutil
from pathlib import Path

from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.layout import request_of
from kernelsweep.measure import building
from kernelsweep.model.requests import BuildRequest
from kernelsweep.records import load_record


def main(results: Path, job: str) -> None:
    hardware = probe_hardware()
    for name, planned in load_record(BuildRequest, results / request_of(job)).builds.items():
        folder = results / name
        for replaced in folder.parent.glob(f"{folder.stem}.*"):
            if int(replaced.suffix[1:]) < int(folder.suffix[1:]):
                shutil.rmtree(replaced, ignore_errors=True)
        building.build(*building.localised(folder, planned, hardware))
    (results / job).mkdir(parents=True, exist_ok=True)  # a batch has no other output
