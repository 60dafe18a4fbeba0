"""The real planner and stages, called one after another in the current folder."""

import itertools
import shutil
from pathlib import Path

from kernelsweep.backends.artefact import is_intact
from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import DEFAULT_CONFIG, load_configuration, read_override
from kernelsweep.dag.folder import prepare
from kernelsweep.dag.stored_report import report_stored
from kernelsweep.files import locked
from kernelsweep.layout import OUTCOME, RESULTS, request_of
from kernelsweep.model.requests import BuildRequest
from kernelsweep.model.results import Outcome
from kernelsweep.plan.code import Code
from kernelsweep.plan.groups import find_sources
from kernelsweep.plan.jobs import Planner
from kernelsweep.records import load_record, save_record
from kernelsweep.stages import build, measure
from kernelsweep.stages.derive import derive


def plan_in(config=DEFAULT_CONFIG, overrides=None, **options):
    """Of the campaign in the current folder, for this machine."""
    configuration = load_configuration([Path(config)], overrides or {})
    benchmarks = expand(configuration)
    find_sources(benchmarks)
    planner = Planner(configuration, benchmarks, Code(), **options)
    return planner.plan(planner.probes(uses_conda=False).of)


def _build(job, request, kept_builds):
    """A built-in kernel is compiled once for all tests, and found again by the product's own key."""
    kept = kept_builds and request.builds[job].target and kept_builds / Path(job).stem
    if not kept:
        return build.main(RESULTS, job)
    with locked(kept.with_suffix(".lock")):
        if is_intact(kept):
            shutil.copytree(kept, RESULTS / job)
        build.main(RESULTS, job)
        if not is_intact(kept) and is_intact(RESULTS / job):
            shutil.copytree(RESULTS / job, kept, dirs_exist_ok=True)


def carry_out(plan, kept_builds=None):
    RESULTS.mkdir(exist_ok=True)
    prepare(plan, RESULTS)
    for job in plan.pending:
        save_record(RESULTS / request_of(job), request := plan.keyed[job])
        if isinstance(request, BuildRequest):
            _build(job, request, kept_builds)
        else:
            measure.main(RESULTS, job)


def run(options, kept_builds):
    """Returns the exit status, and what would be printed."""
    given = dict(itertools.pairwise(options))
    config, printed = given.get("--configfile", DEFAULT_CONFIG), ""
    if "report" in options:
        report_stored([Path(config)])
    else:
        plan = plan_in(config, dict(map(read_override, filter(None, [given.get("--config")]))))
        carry_out(plan, kept_builds)
        derive(plan, RESULTS, {})
        printed = "".join(
            f"[] {plan.keyed[job].title}, as {plan.keyed[job].reason}\n" for job in plan.pending
        )
    outcome = load_record(Outcome, RESULTS / OUTCOME)
    return int(outcome.failed), printed + outcome.summary
