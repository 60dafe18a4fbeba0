"""The process that makes one build: python -m kernelsweep.backends REQUEST KEY FOLDER"""

import importlib
import os
import sys
from pathlib import Path

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.targets import Target, Unavailable
from kernelsweep.files import read_json

order, folder = read_json(sys.argv[1])[sys.argv[2]], Path(sys.argv[3])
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
artefact.facts["key"] = sys.argv[2]
artefact.save(folder)
