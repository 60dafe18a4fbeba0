"""The process that makes one build: python -m kernelsweep.backends REQUEST KEY FOLDER"""

import importlib
import os
import sys
from pathlib import Path

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.targets import Target
from kernelsweep.files import read_json

order, folder = read_json(sys.argv[1])[sys.argv[2]], Path(sys.argv[3])
builder = importlib.import_module(order["builder"])
start = sum(os.times()[:4])  # CPU time: wall time depends on how many builds run side by side
if order["target"]:
    artefact = builder.build(Target(**order["target"]), **order["options"])
else:
    artefact = Artefact({}, builder.build_in(folder, order["options"]))
artefact.facts["compile_s"] = round(sum(os.times()[:4]) - start, 3)
artefact.save(folder)
