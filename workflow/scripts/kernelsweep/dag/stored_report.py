"""`kernelsweep report`: the last three rules, on whatever is stored, without Snakemake."""

from collections.abc import Sequence
from pathlib import Path

from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import DEFAULT_CONFIG, command_for, load_configuration
from kernelsweep.dag.folder import claim, clear_errors
from kernelsweep.layout import OUTCOME, RESULTS
from kernelsweep.model.results import Outcome
from kernelsweep.plan.code import Code
from kernelsweep.plan.jobs import Planner
from kernelsweep.plan.stored import plan_stored, ran_on_a_cluster
from kernelsweep.records import load_record
from kernelsweep.stages.derive import derive


def report_stored(config_files: Sequence[Path]) -> Outcome:
    with clear_errors():
        configuration = load_configuration(config_files or [DEFAULT_CONFIG], {})
        benchmarks = expand(configuration)
        claim(RESULTS)
        command = command_for(config_files, ["slurm"] * ran_on_a_cluster(RESULTS, benchmarks))
        planner = Planner(configuration, benchmarks, Code(), command=command)
        derive(plan_stored(planner), RESULTS, {})
        return load_record(Outcome, RESULTS / OUTCOME)
