"""One invocation of Snakemake: answers the rules' questions from the backlog.

Snakemake is asked only for what is missing, as receipts in a folder of this run's own. What reruns
thus follows from content keys alone, and never from modification times or `.snakemake/`.
"""

import contextlib
import errno
import functools
import pickle
import secrets
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.code import Code
from kernelsweep.campaign.config import ConfigError, load_configuration
from kernelsweep.files import digest, read_json, write_json
from kernelsweep.layout import OUTCOME, WORK
from kernelsweep.measure.store import NewerFormat
from kernelsweep.pipeline import folder, outcome, slurm
from kernelsweep.pipeline.backlog import OUTPUTS, Backlog, find_backlog
from kernelsweep.pipeline.parse import Plan
from kernelsweep.pipeline.plan import Planner
from kernelsweep.pipeline.probes import Probes
from kernelsweep.pipeline.progress import Progress
from kernelsweep.pipeline.requests import Request, cluster_cost, job_requests
from kernelsweep.pipeline.settings import Settings
from kernelsweep.pipeline.sites import sites_of
from kernelsweep.wording import DISK_FULL

_SLURM_RESOURCES = (
    "slurm_partition",
    "slurm_account",
    "qos",
    "constraint",
    "gres",
    "slurm_extra",
    "cpus_per_task",
    "runtime",
    "mem_mb",
)
_WHEN_LOCAL = {"runtime": 1, "mem_mb": 1}  # unused there, but Snakemake insists on numbers
_PARSING_CODE = ("logs/", "measure/store", "pipeline/attempts")


@contextlib.contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except NewerFormat as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(
            f"Stopped: {DISK_FULL}."
            if error.errno in (errno.ENOSPC, errno.EDQUOT)
            else f"Cannot use {error.filename}: {error.strerror}."
        )


class Run:
    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self._settings = Settings(workflow)
        self._checkpoints = checkpoints
        self._id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self.folder = WORK / self._id
        self._requests: dict[str, Request] = {}  # by the job's path, without a suffix
        self._only_reports = False
        if not self._settings.is_main_process:
            return
        try:
            self._configuration = load_configuration(
                self._settings.config_files, self._settings.config_overrides
            )
            self._benchmarks = expand(self._configuration)
        except ConfigError as error:
            sys.exit(f"Configuration error in {error}")
        self._code = Code()
        self._progress = Progress(self._requests.get, self._settings.is_quiet, self._note_failure)
        self._progress.is_wanted = not self._settings.wants_snakemakes_text
        self._failures: dict[str, str] = {}

    @functools.cached_property
    def _is_prepared(self) -> bool:
        """Whether this run has its folder. One that runs no jobs writes nothing."""
        if not self._settings.runs_jobs:
            return False
        with _clear_errors():
            folder.claim(self.folder)
            self._code.copy_to(self.folder / "code")
        self._settings.carry_on_after_failures()
        self._settings.calm_the_scheduler()
        self._progress.is_active = self._progress.is_wanted
        return True

    def _submit(self, requests: dict[str, Request]) -> list[str]:
        """Returns the receipts to ask Snakemake for."""
        new = {path: request for path, request in requests.items() if path not in self._requests}
        self._requests |= new
        self._progress.expect(list(new.values()))
        with _clear_errors():
            for path, request in new.items() if self._is_prepared else ():
                write_json(Path(f"{path}.request"), request)
        return [f"{path}.receipt" for path in requests]

    @functools.cached_property
    def _last_was_on_a_cluster(self) -> bool:
        return OUTCOME.exists() and read_json(OUTCOME)["on_cluster"]

    @functools.cached_property
    def _shows_cluster_results(self) -> bool:
        """`snakemake report` after a run on Slurm must not measure on the login node."""
        asks_for_report = self._only_reports or self._settings.only_describes
        return asks_for_report and self._settings.is_local and self._last_was_on_a_cluster

    @property
    def _platforms(self) -> Any:
        return (
            self._configuration.platforms
            if self._shows_cluster_results or not self._settings.is_local
            else None
        )

    @functools.cached_property
    def _probes(self) -> Probes:
        def wait(environment: str) -> None:
            self._checkpoints.probed.get(run=self._id, environment=environment)

        queries = {
            key: query for benchmark in self._benchmarks for key, query in benchmark.tools.items()
        }
        can_wait = self._is_prepared and not self._shows_cluster_results
        return Probes(
            self._id,
            queries,
            self._settings.uses_conda,
            self._configuration.reprobe,
            wait if can_wait else None,
        )

    @functools.cached_property
    def _planned(self) -> tuple[Plan, Backlog]:
        planner = Planner(self._code, self._platforms, self._probes.of)
        keys = self._code.folder_key(), digest(*map(self._code.folder_key, _PARSING_CODE))
        on_cluster = self._platforms is not None
        plan = Plan(
            list(map(planner.plan, self._benchmarks)),
            self._configuration.imports,
            *keys,
            self._settings.invocation(on_cluster),
            on_cluster,
        )
        again = {b.name for b in self._benchmarks if b.remeasure or self._settings.forces_measuring}
        with _clear_errors():
            backlog = find_backlog(plan, again, may_write=self._is_prepared)
        if self._shows_cluster_results:
            backlog = self._without_measuring(backlog)
        requests = job_requests(backlog.jobs, planner.builds, self._id)
        self._submit(requests)
        plan.receipts.update(
            {r["key"]: f"{path}.receipt" for path, r in requests.items() if "key" in r}
        )
        if on_cluster and not self._settings.runs_jobs and not self._settings.only_describes:
            bound = (
                " That is an upper bound, as the nodes are not probed yet." * self._probes.guessed
            )
            print(cluster_cost([*self._probe_requests("cpu").values(), *requests.values()]) + bound)
        if self._is_prepared:
            with _clear_errors():
                (self.folder / "plan.pickle").write_bytes(pickle.dumps(plan))
        return plan, backlog

    def _without_measuring(self, backlog: Backlog) -> Backlog:
        """The cluster's results are shown if its nodes are known, and cells without one say so."""
        if self._probes.guessed:
            print(
                "This configuration has not run on the cluster, so the last report stands. "
                "Measure it with --profile slurm.",
                file=sys.stderr,
            )
        return Backlog([], backlog.is_current or self._probes.guessed)

    @property
    def _is_current(self) -> bool:
        return self._planned[1].is_current and not self._planned[1].jobs

    def _probe_requests(self, environment: str) -> dict[str, Request]:
        sites = {
            site
            for b in self._benchmarks
            for group in b.groups
            for site in sites_of(b, group, self._platforms)
        }
        return self._probes.requests(sites, environment)

    def _request(self, pattern: str, wildcards: Any) -> Request:
        path = pattern.format_map(dict(wildcards.items()))
        return self._requests.get(path) or read_json(f"{path}.request")

    def _note_failure(self, path: str, snakemakes_words: str) -> None:
        cause = outcome.cause_of_failure(
            path, self._progress.slurm_jobs.get(path), snakemakes_words
        )
        self._failures[path] = cause
        self._progress.say(
            f"{self._requests.get(path, {}).get('title', Path(path).name)} failed: {cause}"
        )

    # What the rules ask.

    def targets(self, _wildcards: Any) -> list[str]:
        if self._is_current and not self._settings.only_describes:
            return []  # a rule with no input always runs, so the hook still prints the summary
        return [*self.parsed(None), *map(str, OUTPUTS)]

    def report_targets(self, wildcards: Any) -> list[str]:
        self._only_reports = True
        return self.targets(wildcards)

    def probe_receipts(self, wildcards: Any) -> list[str]:
        earlier = [
            receipt for receipt in self._requests if f"/probe/{wildcards.environment}/" in receipt
        ]
        return [f"{path}.receipt" for path in earlier] or self._submit(
            self._probe_requests(wildcards.environment)
        )

    def parsed(self, _wildcards: Any) -> list[str]:
        return (
            []
            if self._is_current and self._settings.only_describes
            else [str(self.folder / "parsed.pickle")]
        )

    def measurements(self, _wildcards: Any) -> list[str]:
        return [
            *self._planned[0].receipts.values(),
            *[str(self.folder / "plan.pickle")] * self._is_prepared,
        ]

    def field(self, pattern: str, name: str) -> Callable[[Any], Any]:
        return lambda wildcards: self._request(pattern, wildcards)[name]

    def resources(self, pattern: str) -> dict[str, Callable[..., Any]]:
        def resource(name: str) -> Callable[..., Any]:
            def value(wildcards: Any, attempt: int) -> Any:
                asked = self._request(pattern, wildcards)["slurm"]
                return slurm.for_attempt(asked, name, attempt) if asked else _WHEN_LOCAL.get(name)

            return value

        return {name: resource(name) for name in _SLURM_RESOURCES}

    def may_retry(self, pattern: str) -> Callable[..., int]:
        """Whether more memory is to be had by failing."""
        return lambda wildcards, attempt: int(
            attempt == 1 and bool(self._request(pattern, wildcards)["slurm"])
        )

    def whole_machine(self, _wildcards: Any) -> int:
        """Snakemake starts nothing beside a job that claims every core."""
        return self._settings.cores if self._settings.is_local else 1

    def stage(self, pattern: str | None = None) -> Callable[[Any], str]:
        """The command that runs a stage from this run's copy of the code."""

        def command(wildcards: Any) -> str:
            python = (
                "python" if pattern and self._settings.uses_conda else shlex.quote(sys.executable)
            )
            setup = pattern and self._request(pattern, wildcards)["setup"]
            # `module` and activation scripts are not written for Snakemake's strict shell.
            before = f"set +eu; eval {shlex.quote(setup)} || exit; set -eu; " if setup else ""
            code = WORK / wildcards.get("run", self._id) / "code"
            return f'{before}PYTHONPATH="$PWD/{code}${{PYTHONPATH:+:$PYTHONPATH}}" {python} -P -m kernelsweep.pipeline'

        return command

    def finish(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        if outcome.print_summary():
            sys.exit(1)

    def finish_after_error(self) -> None:
        """Some jobs left no result. The report is made all the same, and says why."""
        if "_planned" in vars(self):
            plan = self._planned[0]
            for key, receipt in plan.receipts.items():
                path = receipt.removesuffix(".receipt")
                blocking = (need.removesuffix(".receipt") for need in self._requests[path]["needs"])
                cause = self._failures.get(path) or next(
                    filter(None, map(self._failures.get, blocking)), None
                )
                plan.failures[key] = (
                    f"its job failed: {cause}"
                    if cause
                    else "the run was stopped before its job ended"
                )
            with _clear_errors():
                outcome.render_now(plan, self.folder)
        print(
            f"Finished results are kept, and the next run does only what is missing. Logs: {self.folder}",
            flush=True,
        )
