"""What the rules call: python -m kernelsweep.pipeline STAGE FILE...

Stages import only what they need: the conda environments have no pandas, and no Snakemake.
"""

import errno
import importlib
import os
import signal
import sys
from pathlib import Path

from kernelsweep.backends.shell import CODE_FOLDER
from kernelsweep.pipeline.folder import end_with_the_run
from kernelsweep.wording import DISK_FULL

_STAGES = {
    "probe": "kernelsweep.pipeline.probe",
    "build": "kernelsweep.measure.building",
    "measure": "kernelsweep.measure.job",
    "parse": "kernelsweep.pipeline.parse",
    "tables": "kernelsweep.pipeline.tables",
    "render": "kernelsweep.pipeline.render",
}

# As an exception, so that a running sample is killed on the way out.
for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
    signal.signal(
        ending, lambda number, _: sys.exit(f"stopped by {signal.Signals(number).name}; run again")
    )
if "SLURM_JOB_ID" not in os.environ:
    end_with_the_run(Path(CODE_FOLDER).parent)
try:
    importlib.import_module(_STAGES[sys.argv[1]]).main(*sys.argv[2:])
except OSError as error:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise
    sys.exit(DISK_FULL)
