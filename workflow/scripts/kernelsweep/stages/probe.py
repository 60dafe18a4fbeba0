"""Describe a node of a cluster, or what a conda environment sees."""

from pathlib import Path

from kernelsweep.backends.probe import probe
from kernelsweep.layout import request_of
from kernelsweep.model.requests import ProbeRequest
from kernelsweep.records import load_record, save_record


def main(results: Path, job: str) -> None:
    save_record(results / job, probe(load_record(ProbeRequest, results / request_of(job)).tools))
