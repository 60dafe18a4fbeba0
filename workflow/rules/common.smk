import inspect
import sys
from pathlib import Path

PROJECT = Path(inspect.currentframe().f_code.co_filename).parents[2]
# A checkout runs its own package, even when another copy is installed.
sys.path.insert(0, str(PROJECT / "workflow" / "scripts"))

from kernelsweep import layout
from kernelsweep.dag.campaign import Campaign
from kernelsweep.dag.rule import Jobs

campaign = Campaign(workflow, checkpoints)
IS_MODULE = Path(workflow.basedir).resolve() != PROJECT.resolve()
GIVEN_CONFIG = config if IS_MODULE or not campaign.invocation.is_command_line else None


def no_environment(wildcards):
    """The stages after measuring run in Snakemake's own Python."""


def missing_probes(wildcards):
    """All at once, since a checkpoint alone would send them through the queue one by one."""
    return [f"results/{job}" for job in campaign.probes.missing]


def whatever_their_age(jobs):
    """For inputs whose paths already say what they hold.

    Behind a forced job with an ancient output, Snakemake runs nothing, not even what is missing.
    """
    if campaign.invocation.forces_single_jobs:
        return jobs.inputs
    return lambda wildcards: [ancient(path) for path in jobs.inputs(wildcards)]


wildcard_constraints:
    benchmark=r"[\w.-]+",
    probe=r"[\w.-]+",
    key=r"[\w-]+",
    n=r"\d+",
