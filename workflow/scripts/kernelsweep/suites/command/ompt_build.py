"""Build the OMPT tool, and find the runtime that calls it."""

import functools
import glob
import shutil
import subprocess
import sys
from pathlib import Path

from kernelsweep.backends.shell import SetupFailed, after_setup
from kernelsweep.inputs.tracing import merged
from kernelsweep.model.build import Facts
from kernelsweep.model.observed import Accesses
from kernelsweep.suites.command.observed_build import observed_build

SOURCE = Path(__file__).with_name("ompt_tool.c")
TOOL = "libkernelsweep_ompt.so"


def _runtime(environment: dict[str, str]) -> str | None:
    folders = [
        *filter(None, environment.get("LD_LIBRARY_PATH", "").split(":")),
        "/usr/lib/*-linux-gnu",
        "/usr/lib64",
        "/usr/lib",
        "/usr/lib/llvm-*/lib",
    ]
    names = ("libomp.so.5", "libomp.so", "libiomp5.so")
    return next(
        (
            path
            for folder in folders
            for name in names
            for path in sorted(glob.glob(f"{folder}/{name}"))
        ),
        None,
    )


def build_in(folder: Path, setup: str, variables: dict[str, str]) -> Facts:
    try:
        environment, before = after_setup(setup, variables)
    except SetupFailed as error:
        sys.exit(str(error))
    compiler = next(
        filter(
            None,
            (shutil.which(name, path=environment.get("PATH")) for name in ("cc", "gcc", "clang")),
        ),
        None,
    )
    if not compiler:
        sys.exit("`regions: true` needs a C compiler: install gcc or clang, or load one in `setup`")
    if not (runtime := _runtime(environment)):
        sys.exit(
            "`regions: true` needs LLVM's OpenMP runtime: install libomp-dev, or put libomp.so on LD_LIBRARY_PATH"
        )
    command = [
        compiler,
        "-O2",
        "-shared",
        "-fPIC",
        "-o",
        str(folder / TOOL),
        str(SOURCE),
        "-ldl",
        "-lpthread",
    ]
    run = functools.partial(subprocess.call, env=environment)
    if not (
        facts := observed_build(
            folder, command, run, environment, merged([before, Accesses([runtime])])
        )
    ):
        sys.exit(1)
    return {**facts, "runtime": runtime}
