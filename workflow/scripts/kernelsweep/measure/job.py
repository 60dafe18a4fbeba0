"""The timed job: measure one group, and store the attempt under the machine that it saw."""

import importlib
import os
import platform
import secrets
import signal
import sys
import tempfile
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kernelsweep.analysis.verdicts import is_finished
from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.probe import Hardware, probe
from kernelsweep.backends.targets import Unavailable, target_for
from kernelsweep.campaign.keys import machine_key
from kernelsweep.files import read_json, write_json
from kernelsweep.layout import BUILDS
from kernelsweep.logs.attempt import GroupReading
from kernelsweep.logs.reading import Reading
from kernelsweep.measure import building, store
from kernelsweep.measure.rounds import CannotStart, Program, measure_rounds

_RECORDED = ("benchmark", "suite", "key", "budget_s", "timeout_s", "exclusive", "project_commit")


class _Referee:
    """Stores each sample, and reads it as the later stages will, to know when to stop."""

    def __init__(
        self, writer: store.AttemptWriter, header: dict[str, Any], request: dict[str, Any]
    ) -> None:
        self._writer = writer
        self._group = GroupReading(header, Reading.from_json(request["reading"]))
        self._margin = request["margin"]
        self.saw_a_kill = False

    def accepts(self, sample: dict[str, Any]) -> bool:
        self._writer.add(sample)
        self.saw_a_kill |= (
            sample["exit"] in (-signal.SIGKILL, 128 + signal.SIGKILL) and not sample["timed_out"]
        )
        return self._group.add(sample)

    def is_finished(self) -> bool:
        return is_finished(self._group.cells, self._group.rounds, self._margin)


def _builds(
    task: dict[str, Any],
    request: dict[str, Any],
    hardware: Hardware,
    failures: dict[str, str | None],
) -> dict[str, Path]:
    """What the build jobs could not make for this very node is made now, before any timing."""
    try:
        if task["backend"]:
            target_for(task["backend"], hardware)
    except Unavailable as reason:
        raise CannotStart(
            f"this node differs from the probed one: {reason}. Give the platform a `constraint`"
        ) from None
    folders = {}
    for role, planned in task["builds"].items():
        key, order = building.localised(planned, request["builds"][planned], hardware)
        if key not in failures:
            failures[key] = building.build(key, order)
        if failures[key]:
            raise CannotStart(failures[key])
        folders[role] = BUILDS / key
    return folders


def _measure(
    request: dict[str, Any], failures: dict[str, str | None], scratch: Path
) -> tuple[Path, bool]:
    machine = probe(request["tools"])
    cells, programs = [], dict[int, Program]()
    for index, task in enumerate(request["cells"]):
        cells.append(task | {"failure": None, "skipped": None, "build_facts": {}})
        try:
            builds = _builds(task, request, machine.hardware, failures)
            facts = read_facts(builds["kernel"]) if "kernel" in builds else {}
            cells[-1] |= {
                "skipped": facts.get("skipped"),
                "build_facts": {"kernel": facts} if facts else {},
            }
            if not facts.get("skipped"):
                programs[index] = importlib.import_module(task["launcher"]).program(
                    task, builds, scratch / str(index)
                )
        except CannotStart as reason:
            cells[-1]["failure"] = str(reason)
    header = {
        **{name: request[name] for name in _RECORDED},
        "started": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "seed": secrets.randbits(32),
        "host": os.environ.get("SLURMD_NODENAME") or platform.node(),
        "kernel": platform.release(),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "python": sys.executable,
        "machine": asdict(machine),
        "cells": cells,
    }
    writer = store.AttemptWriter(header, scratch)
    referee = _Referee(writer, header, request)
    gpu = machine.hardware.gpu if request["uses_gpu"] else None
    limits = (request["budget_s"], request["timeout_s"])
    measure_rounds(programs, referee, header["seed"], *limits, gpu.bus_id if gpu else None)
    seen, planned = (
        machine_key(machine, request["uses_gpu"], request["tools"]),
        request["machine_key"],
    )
    if seen != planned and request["probe_file"]:
        Path(request["probe_file"]).unlink(missing_ok=True)  # so that the next run probes again
    folder = store.folder_of(request["benchmark"], request["key"], seen)
    return writer.publish(folder, planned if seen != planned else None), referee.saw_a_kill


def main(request_file: str, receipt: str, may_retry: str, *build_receipts: str) -> None:
    failures = {key: why for path in build_receipts for key, why in read_json(path).items()}
    with tempfile.TemporaryDirectory(
        dir=Path(request_file).parent, ignore_cleanup_errors=True
    ) as scratch:
        attempt, saw_a_kill = _measure(read_json(request_file), failures, Path(scratch))
    if saw_a_kill and may_retry == "1":
        sys.exit("a sample was killed, most likely as it ran out of memory")
    write_json(Path(receipt), {"attempt": str(attempt)})
