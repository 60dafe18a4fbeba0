"""The timed job: measure one group, and store the attempt under the machine that it saw."""

import importlib
import os
import platform
import secrets
import sys
import tempfile
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kernelsweep.analysis.verdicts import is_finished
from kernelsweep.backends.artefact import is_built, read_facts
from kernelsweep.backends.probe import Machine, probe
from kernelsweep.backends.targets import Target, Unavailable, require
from kernelsweep.campaign.keys import machine_key
from kernelsweep.files import read_json, write_json
from kernelsweep.layout import BUILDS
from kernelsweep.logs.attempt import GroupReading
from kernelsweep.logs.reading import Reading
from kernelsweep.measure import store
from kernelsweep.measure.rounds import CannotStart, Program, measure_rounds


class _Referee:
    """Stores each sample, and reads it as the later stages will, to know when to stop."""

    def __init__(
        self, writer: store.AttemptWriter, header: dict[str, Any], request: dict[str, Any]
    ) -> None:
        self._writer = writer
        self._group = GroupReading(header, Reading.from_json(request["reading"]))
        self._margin = request["margin"]

    def accepts(self, sample: dict[str, Any]) -> bool:
        self._writer.add(sample)
        return self._group.add(sample)

    def is_finished(self) -> bool:
        return is_finished(self._group.cells, self._group.rounds, self._margin)


def _program(
    task: dict[str, Any], machine: Machine, failures: dict[str, str], scratch: Path
) -> Program:
    try:
        if task["target"]:
            require(Target(**task["target"]), machine.hardware)
    except Unavailable as reason:
        raise CannotStart(f"this node differs from the probed one: {reason}") from None
    for key in task["builds"].values():
        if not is_built(BUILDS / key):
            raise CannotStart(failures.get(key, "its build was removed during the run"))
    builds = {role: BUILDS / key for role, key in task["builds"].items()}
    return importlib.import_module(task["launcher"]).program(task, builds, scratch)


def _measure(request: dict[str, Any], failures: dict[str, str], scratch: Path) -> Path:
    machine = probe(request["tools"])
    cells, programs = [], {}
    for index, task in enumerate(request["cells"]):
        try:
            programs[index] = _program(task, machine, failures, scratch / str(index))
            facts = {role: read_facts(BUILDS / key) for role, key in task["builds"].items()}
            skipped = facts.get("kernel", {}).get("skipped")
            if skipped:
                del programs[index]
            cells.append(task | {"failure": None, "skipped": skipped, "build_facts": facts})
        except CannotStart as reason:
            cells.append(task | {"failure": str(reason), "skipped": None, "build_facts": {}})
    header = {
        **{name: request[name] for name in ("benchmark", "suite", "key", "budget_s", "timeout_s")},
        "started": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "seed": secrets.randbits(32),
        "host": platform.node(),
        "kernel": platform.release(),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "python": sys.executable,
        "machine": asdict(machine),
        "cells": cells,
    }
    writer = store.AttemptWriter(header, scratch)
    gpu = machine.hardware.gpu if request["uses_gpu"] else None
    limits = (request["budget_s"], request["timeout_s"])
    measure_rounds(
        programs,
        _Referee(writer, header, request),
        header["seed"],
        *limits,
        gpu.bus_id if gpu else None,
    )
    seen = machine_key(machine, request["uses_gpu"], request["tools"])
    return writer.publish(store.folder_of(request["benchmark"], request["key"], seen))


def main(request_file: str, receipt: str, *build_receipts: str) -> None:
    failures = {key: why for path in build_receipts for key, why in read_json(path).items()}
    with tempfile.TemporaryDirectory(
        dir=Path(request_file).parent, ignore_cleanup_errors=True
    ) as scratch:
        attempt = _measure(read_json(request_file), failures, Path(scratch))
    write_json(Path(receipt), {"attempt": str(attempt)})
