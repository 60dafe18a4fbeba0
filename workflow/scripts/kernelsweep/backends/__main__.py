"""Make builds: python -m kernelsweep.backends FOLDER...

Each gets a fork of this process, as a compiler can crash. Its folder's name and exit status are printed.
"""

import gc
import importlib
import os
import sys
from pathlib import Path
from typing import cast

from kernelsweep.backends.artefact import OUTPUT, save_build
from kernelsweep.backends.cpus import cpus_by_preference
from kernelsweep.model.build import Artefact, PlannedBuild
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.protocols import Builder, FolderBuilder
from kernelsweep.records import load_record


def make(folder: Path, planned: PlannedBuild) -> None:
    module = importlib.import_module(planned.builder)
    start = sum(os.times()[:4])  # CPU time: wall time depends on how many builds run side by side
    if planned.target:
        try:
            artefact = cast(Builder, module).build(planned.target, **planned.options)
        except Unavailable as reason:
            artefact = Artefact({}, {"skipped": str(reason)})
    else:
        artefact = Artefact({}, cast(FolderBuilder, module).build_in(folder, **planned.options))
    compile_s = round(sum(os.times()[:4]) - start, 3)
    save_build(artefact.with_facts(compile_s=compile_s, key=folder.stem), folder)


def main(folders: list[Path]) -> None:
    running, most = dict[int, Path](), len(cpus_by_preference())
    while folders or running:
        if not folders or len(running) == most:
            child, status = os.wait()
            print(running.pop(child).name, os.waitstatus_to_exitcode(status), flush=True)
            continue
        folder = folders.pop()
        planned = load_record(PlannedBuild, folder / "planned.json")
        if planned.builder.startswith(
            "kernelsweep.suites."
        ):  # loaded once, as there may be hundreds
            importlib.import_module(planned.builder)
        if child := os.fork():
            running[child] = folder
            continue
        output = os.open(folder / OUTPUT, os.O_WRONLY | os.O_CREAT)
        os.dup2(output, sys.stdout.fileno())
        os.dup2(output, sys.stderr.fileno())
        gc.freeze()  # or the fork's exit would copy every page, to collect nothing
        return make(folder, planned)


main(list(map(Path, sys.argv[1:])))
