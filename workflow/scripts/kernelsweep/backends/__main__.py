"""The process that makes one build: python -m kernelsweep.backends FOLDER"""

import importlib
import os
import sys
from pathlib import Path

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.targets import Target, Unavailable
from kernelsweep.files import read_json

folder = Path(sys.argv[1])
order = read_json(folder / "order.json")
builder = importlib.import_module(order["builder"])
start = sum(os.times()[:4])  # CPU time: wall time depends on how many builds run side by side
if order["target"]:
    try:
        artefact = builder.build(Target(**order["target"]), **order["options"])
    except Unavailable as reason:
        artefact = Artefact({}, {"skipped": str(reason)})
else:
    artefact = Artefact({}, builder.build_in(folder, order["options"]))
artefact.facts["compile_s"] = round(sum(os.times()[:4]) - start, 3)
artefact.facts["key"] = folder.name
artefact.save(folder)
