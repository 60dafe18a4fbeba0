"""A campaign without Snakemake: the real planner and stages, one job after another.

Each run is a fork of one server that has imported everything, which saves seconds a run.
"""

import multiprocessing
import os
import runpy
import traceback
from pathlib import Path

from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import DEFAULT_CONFIG, load_configuration
from kernelsweep.dag.folder import prepare
from kernelsweep.dag.stored_report import report_stored
from kernelsweep.layout import OUTCOME, RESULTS, request_of
from kernelsweep.model.requests import BuildRequest
from kernelsweep.model.results import Outcome
from kernelsweep.plan.code import Code
from kernelsweep.plan.groups import tool_queries
from kernelsweep.plan.jobs import Planner
from kernelsweep.plan.probes import Probes
from kernelsweep.records import load_record, save_record
from kernelsweep.stages import build, measure
from kernelsweep.stages.derive import derive
from project import Folder

_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(["kernelsweep.dag.stored_report", "kernelsweep.stages.measure"])


def plan_in(config=DEFAULT_CONFIG, overrides=None, **options):
    """Of the campaign in the current folder, for this machine."""
    configuration = load_configuration([Path(config)], overrides or {})
    benchmarks = expand(configuration)
    probes = Probes(RESULTS, tool_queries(benchmarks), False)
    return Planner(configuration, benchmarks, Code(), **options).plan(probes.of)


def carry_out(plan):
    """Returns what a run would print of its jobs."""
    prepare(plan, RESULTS)
    for job in plan.pending:
        save_record(RESULTS / request_of(job), plan.keyed[job])
        (build if isinstance(plan.keyed[job], BuildRequest) else measure).main(RESULTS, job)
    return "".join(f"[] {plan.keyed[job].title}\n" for job in plan.pending)


def _run(folder, environment, config, stored, answer):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if (folder / "site/sitecustomize.py").exists():
        runpy.run_path("site/sitecustomize.py")
    try:
        printed = ""
        if stored:
            report_stored([Path(config)])
        else:
            printed = carry_out(plan := plan_in(config))
            derive(plan, RESULTS, {})
        outcome = load_record(Outcome, RESULTS / OUTCOME)
        answer.send((int(outcome.failed), printed + outcome.summary))
    except BaseException:
        answer.send((2, traceback.format_exc()))


class Direct(Folder):
    def execute(self, *options):
        """Takes `report`, as in `kernelsweep report`, and `--configfile FILE`."""
        config = options[-1] if "--configfile" in options else DEFAULT_CONFIG
        receiver, sender = _forking.Pipe(duplex=False)
        arguments = (self.folder, self.environment, config, "report" in options, sender)
        (child := _forking.Process(target=_run, args=arguments)).start()
        sender.close()
        try:
            return receiver.recv()
        finally:
            child.join()
