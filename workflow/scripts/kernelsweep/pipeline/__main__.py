"""What the rules call: python -m kernelsweep.pipeline STAGE FILE...

Stages import only what they need: the conda environments have no pandas, and no Snakemake.
"""

import importlib
import signal
import sys

_STAGES = {
    "probe": "kernelsweep.pipeline.probe",
    "build": "kernelsweep.pipeline.build",
    "measure": "kernelsweep.measure.job",
    "parse": "kernelsweep.pipeline.parse",
    "tables": "kernelsweep.pipeline.tables",
    "render": "kernelsweep.pipeline.render",
}

# As an exception, so that a running sample is killed on the way out.
for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
    signal.signal(ending, lambda number, _: sys.exit(128 + number))
importlib.import_module(_STAGES[sys.argv[1]]).main(*sys.argv[2:])
