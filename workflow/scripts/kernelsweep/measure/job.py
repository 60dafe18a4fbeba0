"""The timed job: measure one group, store the attempt under the machine that it saw."""

import json
import os
import platform
import secrets
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kernelsweep.analysis.verdicts import is_finished
from kernelsweep.backends.artefact import RECORD, read_facts
from kernelsweep.backends.probe import Machine, probe
from kernelsweep.backends.targets import Target, Unavailable, require
from kernelsweep.campaign.keys import machine_key
from kernelsweep.files import read_json, write_json
from kernelsweep.layout import BUILDS
from kernelsweep.logs.attempt import GroupReading, Reading
from kernelsweep.measure import isolation, store
from kernelsweep.measure.rounds import Program, measure_rounds


class _Referee:
    """Stores each sample, and reads it as the later stages will, to know when to stop."""

    def __init__(self, writer: store.AttemptWriter, group: GroupReading, margin: float) -> None:
        self._writer, self._group, self._margin = writer, group, margin

    def accepts(self, sample: dict[str, Any]) -> bool:
        self._writer.add(sample)
        return self._group.add(sample)

    def is_finished(self) -> bool:
        return is_finished(self._group.cells, self._group.reading.metrics, self._margin)


def _obstacle(cell: dict[str, Any], machine: Machine, failures: dict[str, str]) -> str | None:
    """Why the cell cannot be started, if so."""
    try:
        require(Target(**cell["target"]), machine.hardware)
    except Unavailable as reason:
        return f"this node differs from the probed one: {reason}"
    for key in cell["builds"].values():
        if not (BUILDS / key / RECORD).exists():
            return failures.get(key, "its build was removed during the run")
    return None


def _program(cell: dict[str, Any]) -> Program:
    builds = {role: str(BUILDS / key) for role, key in cell["builds"].items()}
    arguments = [cell["sampler"], json.dumps(builds), json.dumps(cell["options"])]
    command = [sys.executable, "-P", "-m", "kernelsweep.measure", *arguments]
    return Program(command, isolation.untuned_environment(), cell["environment"], cell["threads"])


def main(request_file: str, receipt: str, *build_receipts: str) -> None:
    request = read_json(request_file)
    machine = probe()
    failures = {key: why for path in build_receipts for key, why in read_json(path).items()}
    cells = []
    for cell in request["cells"]:
        obstacle = _obstacle(cell, machine, failures)
        builds = {} if obstacle else cell["builds"]
        facts = {role: read_facts(BUILDS / key) for role, key in builds.items()}
        cells.append(cell | {"failure": obstacle, "build_facts": facts})
    header = {
        **{name: request[name] for name in ("benchmark", "suite", "key", "budget_s", "timeout_s")},
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": secrets.randbits(32),
        "host": platform.node(),
        "kernel": platform.release(),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "python": sys.executable,
        "machine": asdict(machine),
        "cells": cells,
    }
    writer = store.AttemptWriter(header, Path(request_file).parent)
    group = GroupReading(header, Reading.from_json(request["reading"]))
    order = [index for index in range(len(cells)) if not cells[index]["failure"]]
    programs = {index: _program(cells[index]) for index in order}
    referee = _Referee(writer, group, request["margin"])
    measure_rounds(programs, referee, header["seed"], request["budget_s"], request["timeout_s"])
    seen = machine_key(machine, request["uses_gpu"])
    attempt = writer.publish(store.folder_of(request["benchmark"], request["key"], seen))
    write_json(Path(receipt), {"attempt": str(attempt)})
