"""One invocation of Snakemake: answers the rules' questions from the backlog.

Snakemake is asked only for what is missing, as receipts in a folder of this run's own. What reruns
thus follows from content keys alone, and never from modification times or `.snakemake/`.
"""

import functools
import pickle
import secrets
import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from kernelsweep.backends.probe import Machine, probe
from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.code import Code
from kernelsweep.campaign.config import ConfigError, load_configuration
from kernelsweep.files import read_json, write_json
from kernelsweep.layout import OUTCOME, WORK
from kernelsweep.measure.store import NewerFormat
from kernelsweep.pipeline.backlog import OUTPUTS, Backlog, find_backlog
from kernelsweep.pipeline.plan import Planner
from kernelsweep.pipeline.settings import Settings

# Paths with Snakemake's wildcards. A cluster job knows nothing else of the run that it is part of.
_RUN = f"{WORK}/{{run}}"
PROBE = f"{_RUN}/probe/{{environment}}"
QUERIES = f"{_RUN}/probe/queries.json"
BUILD = f"{_RUN}/build/{{environment}}/{{key}}"
MEASURE = f"{_RUN}/measure/{{environment}}/{{key}}"


class Run:
    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self._settings = Settings(workflow)
        self._checkpoints = checkpoints
        self._id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self.folder = WORK / self._id
        self._requests: dict[str, Any] = {}  # by the path of the receipt, without its suffix
        self._machine_in = functools.cache(self._probe)
        if not self._settings.is_main_process:
            return
        try:
            files, overrides = self._settings.config_files, self._settings.config_overrides
            self._benchmarks = expand(load_configuration(files, overrides))
        except ConfigError as error:
            sys.exit(f"Configuration error in {error}")
        self._code = Code()
        self._queries = {key: query for b in self._benchmarks for key, query in b.tools.items()}

    def _path(self, pattern: str, environment: str, key: str = "") -> str:
        return pattern.format(run=self._id, environment=environment, key=key)

    @functools.cached_property
    def _code_is_copied(self) -> bool:
        if self._settings.runs_jobs:
            self._code.copy_to(self.folder / "code")
            write_json(Path(QUERIES.format(run=self._id)), self._queries)
        return self._settings.runs_jobs

    def _probe(self, environment: str) -> Machine:
        if self._settings.only_describes or (
            self._settings.is_local and not self._settings.uses_conda
        ):
            return probe(self._queries) if environment == "cpu" else self._machine_in("cpu")
        _ = self._code_is_copied
        # Until the probe job has run this raises, and Snakemake asks again afterwards.
        job = self._checkpoints.probe.get(run=self._id, environment=environment)
        return Machine.from_json(read_json(job.output[0]))

    @functools.cached_property
    def _backlog(self) -> Backlog:
        planner = Planner(self._code, self._machine_in)
        force, runs_jobs = self._settings.forces_measuring, self._settings.runs_jobs
        try:
            backlog = find_backlog(self._benchmarks, planner, self._code, force, runs_jobs)
        except NewerFormat as error:
            sys.exit(str(error))
        for warning in backlog.warnings:
            logger.warning(warning)
        build_paths: dict[str, str] = {}
        for group in backlog.groups:
            assert group.request
            keys = {key for cell in group.request["cells"] for key in cell["builds"].values()}
            for key in keys & backlog.builds.keys() - build_paths.keys():
                build_paths[key] = self._path(BUILD, group.environment, key)
                self._requests[build_paths[key]] = {key: backlog.builds[key]}
            needs = sorted(f"{build_paths[key]}.receipt" for key in keys & build_paths.keys())
            path = self._path(MEASURE, group.environment, group.request["key"])
            self._requests[path] = group.request | {"needs": needs}
            backlog.plan.receipts[group.request["key"]] = f"{path}.receipt"
        return backlog

    @functools.cached_property
    def _plan_is_written(self) -> bool:
        plan = self._backlog.plan
        if self._code_is_copied:
            (self.folder / "plan.pickle").write_bytes(pickle.dumps(plan))
            for path, request in self._requests.items():
                write_json(Path(f"{path}.request"), request)
        return self._code_is_copied

    def _request(self, wildcards: Any) -> dict[str, Any]:
        path = MEASURE.format_map(dict(wildcards.items()))
        return self._requests.get(path) or read_json(f"{path}.request")

    # What the rules ask.

    def targets(self, _wildcards: Any) -> list[str]:
        self._settings.carry_on_after_failures()
        if self._backlog.is_current and not self._settings.only_describes:
            return []  # a rule with no input always runs, so the hook still prints the summary
        return [*self.parsed(None), *map(str, OUTPUTS)]

    def parsed(self, _wildcards: Any) -> list[str]:
        if self._backlog.is_current and self._settings.only_describes:
            return []
        return [str(self.folder / "parsed.pickle")]

    def measurements(self, _wildcards: Any) -> list[str]:
        plan = [str(self.folder / "plan.pickle")] if self._plan_is_written else []
        return [*plan, *self._backlog.plan.receipts.values()]

    def builds(self, wildcards: Any) -> list[str]:
        return self._request(wildcards)["needs"]

    def describe(self, wildcards: Any) -> str:
        request = self._request(wildcards)
        cells = [cell["axes"] for cell in request["cells"]]
        values = (dict.fromkeys(str(cell[axis]) for cell in cells) for axis in cells[0])
        return f"{request['benchmark']}: {', '.join('/'.join(value) for value in values)}"[:200]

    def whole_machine(self, _wildcards: Any) -> int:
        """Snakemake starts nothing beside a job that claims every core."""
        return self._settings.cores if self._settings.is_local else 1

    def stage(self, wildcards: Any) -> str:
        """The command that runs a stage from this run's copy of the code."""
        in_conda = self._settings.uses_conda and "environment" in wildcards.keys()  # noqa: SIM118
        python = "python" if in_conda else shlex.quote(sys.executable)
        code = WORK / wildcards.get("run", self._id) / "code"
        return f'PYTHONPATH="$PWD/{code}${{PYTHONPATH:+:$PYTHONPATH}}" {python} -P -m kernelsweep.pipeline'

    def finish(self) -> None:
        """Print the verdicts, and exit with an error if a cell failed."""
        shutil.rmtree(self.folder, ignore_errors=True)
        if OUTCOME.exists():
            outcome = read_json(OUTCOME)
            print(f"\n{outcome['summary']}", flush=True)
            if outcome["failed"]:
                sys.exit(1)
