"""The process that makes one build: python -m kernelsweep.backends FOLDER KEY"""

import importlib
import os
import sys
from pathlib import Path
from typing import cast

from kernelsweep.backends.artefact import save_build
from kernelsweep.model.build import Artefact, PlannedBuild
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.protocols import Builder, FolderBuilder
from kernelsweep.records import load_record

folder, key = Path(sys.argv[1]), sys.argv[2]
planned = load_record(PlannedBuild, folder / "planned.json")
module = importlib.import_module(planned.builder)
start = sum(os.times()[:4])  # CPU time: wall time depends on how many builds run side by side
if planned.target:
    try:
        artefact = cast(Builder, module).build(planned.target, **planned.options)
    except Unavailable as reason:
        artefact = Artefact({}, {"skipped": str(reason)})
else:
    artefact = Artefact({}, cast(FolderBuilder, module).build_in(folder, **planned.options))
save_build(artefact.with_facts(compile_s=round(sum(os.times()[:4]) - start, 3), key=key), folder)
