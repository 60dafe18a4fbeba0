"""The process that takes one sample of a built-in suite's cell, and prints it as a line of JSON."""

import importlib
import json
import os
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from kernelsweep.backends.targets import Unavailable


class WrongAnswer(Exception):
    """The kernel's output failed its check, so its time means nothing."""


@dataclass
class Timings:
    check: str  # what the output was checked against
    repeats: list[dict[str, float]]  # each repeat's metrics, in base units
    regions: list[dict[str, Any]] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)
    events: dict[str, int] = field(default_factory=dict)  # that each phase handled
    # The first instances of regions: address, fork, join, then each thread's start and end, in ns.
    timeline: list[list[Any]] = field(default_factory=list)


def print_timings(timings: Timings) -> None:
    print(json.dumps({"kernelsweep": 1, **asdict(timings)}, separators=(",", ":")))


def main(sampler: str, builds: str, options: str) -> None:
    folders = {role: Path(folder) for role, folder in json.loads(builds).items()}
    seed = int(os.environ["KERNELSWEEP_SEED"])
    try:
        timings = importlib.import_module(sampler).sample(folders, seed, **json.loads(options))
    except Unavailable as reason:
        return print(json.dumps({"kernelsweep": 1, "skipped": str(reason)}))
    except WrongAnswer as error:
        sys.exit(f"wrong answer: {error}")
    print_timings(timings)
