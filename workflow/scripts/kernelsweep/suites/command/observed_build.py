"""Run a user's build under the tracer, and give the facts that follow from what it touched."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from kernelsweep.inputs.observing import Files, inputs_of, shown_safely
from kernelsweep.inputs.tracing import DISTURBING, once_only, tracing
from kernelsweep.inputs.watching import starts
from kernelsweep.model.build import Facts
from kernelsweep.model.observed import Accesses
from kernelsweep.records import plain_data

_COMPILER = re.compile(
    r"(.+-)?(cc|c\+\+|gcc|g\+\+|clang(\+\+)?|gfortran|flang|ic[cx]|icp[cx]|ifort|ifx|nvcc|nvc(\+\+)?|nvfortran"
    r"|hipcc|rustc|javac)(-[\d.]+)?"
)


def _version(compiler: str, environment: Mapping[str, str]) -> str:
    asked = subprocess.run(
        [compiler, "--version"], env=environment, capture_output=True, timeout=60
    )
    lines = asked.stdout.decode(errors="replace").splitlines()
    return next((line.strip() for line in lines if re.search(r"\d\.\d", line)), "")


def _compilers(trace: Accesses, environment: Mapping[str, str]) -> str:
    started = (path for path in trace.execute if _COMPILER.fullmatch(os.path.basename(path)))
    distinct = {
        os.path.realpath(p): p for p in started if os.path.isfile(p) and os.access(p, os.X_OK)
    }
    return "; ".join(
        dict.fromkeys(filter(None, (_version(p, environment) for p in distinct.values())))
    )


def observed_build(
    folder: Path,
    command: Sequence[str],
    run: Callable[[Sequence[str]], int],
    environment: Mapping[str, str],
    before: Accesses,
    also: Callable[[Accesses], list[Accesses]] = lambda _: [],
) -> Facts | None:
    """None if it fails. `run` starts from nothing each time, and `before` is what was read to set it up.

    `also` gives the originals of any copies that the build has read.
    """
    results = folder.parents[1]
    for watch, is_last in starts():
        files = Files(results)
        with tracing() as tracer:
            status, trace = run(tracer.command(command)), tracer.trace()
        if run(command) if DISTURBING.intersection(trace.doubts) else status:
            return None
        inputs = inputs_of(once_only(before, trace, *also(trace)), results)
        observed = files.observe(inputs, environment)
        if not (changed := watch.changed([*inputs.read, *inputs.stat])):
            break
        if is_last:
            sys.exit(f"{shown_safely(changed)} keeps changing while it is built")
    return {"observed": plain_data(observed), "compiler": _compilers(trace, environment) or None}
