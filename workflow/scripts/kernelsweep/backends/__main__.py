"""The process that makes one build: python -m kernelsweep.backends ORDER FOLDER"""

import importlib
import json
import sys
import time
from pathlib import Path

from kernelsweep.backends.targets import Target

order, folder = json.loads(sys.argv[1]), Path(sys.argv[2])
builder = importlib.import_module(order["builder"])
start = time.process_time()  # wall time would depend on how many builds run side by side
artefact = builder.build(Target(**order["target"]), **order["options"])
artefact.facts["compile_s"] = time.process_time() - start
artefact.save(folder)
