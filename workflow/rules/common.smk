import sys
from pathlib import Path

# A checkout runs its own package, even when another copy is installed.
sys.path.insert(0, str(Path(workflow.basedir) / "workflow" / "scripts"))

from kernelsweep import layout
from kernelsweep.pipeline.run import BUILD, MEASURE, PROBE, QUERIES, Run

campaign = Run(workflow, checkpoints)
ENVIRONMENT = "../envs/{environment}.yaml"


wildcard_constraints:
    run=r"[\w-]+",
    environment="cpu|cuda",
    key=r"[\w-]+",
