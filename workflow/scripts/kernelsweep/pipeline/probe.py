"""The probe job, for when timed jobs run on another machine or another Python than Snakemake."""

from dataclasses import asdict
from pathlib import Path

from kernelsweep.backends.probe import probe
from kernelsweep.files import read_json, write_json


def main(queries_file: str, probe_file: str) -> None:
    write_json(Path(probe_file), asdict(probe(read_json(queries_file))))
