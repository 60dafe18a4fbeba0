"""The process that calls a sampler once, and prints what it returns as a line of JSON."""

import importlib
import json
import os
from pathlib import Path

from kernelsweep.model.failure import Unavailable, UsersError, WrongAnswer
from kernelsweep.model.protocols import Sampler
from kernelsweep.model.sample import Timings


def _print(**fields: object) -> None:
    line = json.dumps({"kernelsweep": 1, **fields}, separators=(",", ":"), default=vars)
    print(f"\n{line}")  # a user's function may have left a line open


def print_timings(timings: Timings) -> None:
    _print(**vars(timings))


def main(module: str, builds: str, options: str) -> None:
    sampler: Sampler = importlib.import_module(module)
    folders = {role: Path(folder) for role, folder in json.loads(builds).items()}
    seed = int(os.environ["KERNELSWEEP_SEED"])
    try:
        print_timings(sampler.sample(folders, seed, **json.loads(options)))
    except Unavailable as reason:
        _print(skipped=str(reason))
    except WrongAnswer as error:
        _print(wrong_answer=str(error))
    except UsersError as error:
        _print(error=str(error))
