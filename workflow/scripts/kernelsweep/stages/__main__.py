"""python -m kernelsweep.stages STAGE RESULTS JOB [--slurm] [TRY]"""

import contextlib
import ctypes
import gc
import importlib
import platform
import signal
import sys
from pathlib import Path

from kernelsweep.files import locked
from kernelsweep.layout import LOCKS
from kernelsweep.wording import disk_problem

_PR_SET_PDEATHSIG = 1
_ENDINGS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
stage, results, job, *more = (word for word in sys.argv[1:] if word != "--slurm")

gc.set_threshold(100_000)  # a job makes many objects, and little garbage


def _stop(number: int, _: object) -> None:
    """By an exception, so that a running sample is killed and whole rounds are stored on the way out."""
    for ending in _ENDINGS:  # a dying parent sends one for each of its threads
        signal.signal(ending, lambda *_: None)
    sys.exit(f"stopped by {signal.Signals(number).name}; run again")


for ending in _ENDINGS:
    signal.signal(ending, _stop)
# End with Snakemake, even after `kill -9`.
ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)

try:
    with contextlib.ExitStack() as stack:
        # A timed job shares its machine with no other job of ours, whatever the executor starts.
        if "--slurm" not in sys.argv:
            lock = Path(results, LOCKS, f"machine-{platform.node()}")
            stack.enter_context(locked(lock, shared=stage != "measure"))
        importlib.import_module(f"kernelsweep.stages.{stage}").main(Path(results), job, *more)
except OSError as error:
    sys.exit(disk_problem(error))
