"""Build the libraries that are preloaded into a user's program."""

import functools
import glob
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from kernelsweep.backends.shell import SetupFailed, after_setup
from kernelsweep.inputs.tracing import merged
from kernelsweep.model.build import Facts
from kernelsweep.model.observed import Accesses
from kernelsweep.suites.command.observed_build import observed_build

# By role: the source, what the linker needs, and the setting that asks for it.
_LIBRARIES = {
    "tool": ("ompt_tool.c", ["-ldl", "-lpthread"], "`regions: true`"),
    "hook": ("rank_hook.c", ["-ldl", "-Wl,-z,initfirst"], "placing ranks"),
}


def library_in(folder: Path, role: str) -> Path:
    return (folder / f"libkernelsweep_{role}.so").absolute()


def preloading(environment: Mapping[str, str], *libraries: Path) -> dict[str, str]:
    # LD_PRELOAD cannot hold a path with a space, so such a library is found by its name.
    by_name = [path for path in libraries if " " in str(path)]
    ours = {
        "LD_PRELOAD": [path.name if path in by_name else str(path) for path in libraries],
        "LD_LIBRARY_PATH": [str(path.parent) for path in by_name],
    }
    return {**environment} | {
        name: ":".join(filter(None, (*paths, environment.get(name))))
        for name, paths in ours.items()
        if paths
    }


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


def build_in(folder: Path, role: str, setup: str, variables: dict[str, str]) -> Facts:
    source, linked, purpose = _LIBRARIES[role]
    try:
        environment, before = after_setup(setup, variables)
    except SetupFailed as error:
        sys.exit(str(error))
    found = (shutil.which(name, path=environment.get("PATH")) for name in ("cc", "gcc", "clang"))
    if not (compiler := next(filter(None, found), None)):
        sys.exit(f"{purpose} needs a C compiler: install gcc or clang, or load one in `setup`")
    runtime = _runtime(environment) if role == "tool" else ""
    if runtime is None:
        sys.exit(
            f"{purpose} needs LLVM's OpenMP runtime: install libomp-dev, or put libomp.so on LD_LIBRARY_PATH"
        )
    command = [
        compiler,
        "-std=gnu11",
        "-O2",
        "-shared",
        "-fPIC",
        "-o",
        str(library_in(folder, role)),
    ]
    command += [str(Path(__file__).with_name(source)), *linked]
    run = functools.partial(subprocess.call, env=environment)
    read = merged([before, Accesses([runtime] if runtime else [])])
    if not (facts := observed_build(folder, command, run, environment, read)):
        sys.exit(1)
    return {**facts, "runtime": runtime}
