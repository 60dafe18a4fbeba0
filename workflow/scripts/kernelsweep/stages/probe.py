"""Describe a node of a cluster, or what a conda environment sees."""

from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.probe import probe
from kernelsweep.inputs.observing import Files
from kernelsweep.layout import request_of
from kernelsweep.model.requests import ProbeRequest
from kernelsweep.records import load_record, save_record


def main(results: Path, job: str) -> None:
    request, files = load_record(ProbeRequest, results / request_of(job)), Files(results)
    unchanged = {name: not files.change(observed) for name, observed in request.observed.items()}
    save_record(results / job, replace(probe(), unchanged=unchanged))
