"""The probe job, for when timed jobs run on another machine or another Python than Snakemake."""

from dataclasses import asdict
from pathlib import Path

from kernelsweep.backends.probe import probe
from kernelsweep.files import read_json, write_json


def main(request_file: str, receipt: str) -> None:
    request = read_json(request_file)
    machine = asdict(probe(request["queries"]))
    for path in filter(None, (request["kept"], receipt)):
        write_json(Path(path), machine)
