import sys
from pathlib import Path

# A checkout runs its own package, even when another copy is installed.
sys.path.insert(0, str(Path(workflow.basedir) / "workflow" / "scripts"))

from kernelsweep import layout
from kernelsweep.pipeline.requests import BUILD, MEASURE, PROBE
from kernelsweep.pipeline.run import Run

campaign = Run(workflow, checkpoints)
ENVIRONMENT = "../envs/{environment}.yaml"


def snakemakes_own(wildcards):
    """The stages after measuring need no conda environment."""


wildcard_constraints:
    run=r"[\w-]+",
    environment="cpu|cuda",
    key=r"[\w-]+",
