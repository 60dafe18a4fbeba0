"""The build job. A failed build is a result too: the receipt says why, and its cells fail."""

import contextlib
import shutil
from pathlib import Path
from typing import Any

from kernelsweep.backends.artefact import is_built
from kernelsweep.backends.probe import Hardware, probe_hardware
from kernelsweep.backends.targets import Unavailable, target_for
from kernelsweep.campaign.keys import processor_key
from kernelsweep.files import digest, locked, read_json, write_json
from kernelsweep.layout import BUILDS
from kernelsweep.logs.reading import exit_failure
from kernelsweep.measure import isolation, process

TIMEOUT_S = 6 * 3600
Order = dict[str, Any]


def localised(key: str, order: Order, hardware: Hardware) -> tuple[str, Order]:
    """In a partition of mixed hardware, this node may need another build than the probed one."""
    if order["target"]:
        with contextlib.suppress(
            Unavailable
        ):  # then it is for other nodes, and is built as planned
            target = vars(target_for(order["target"]["backend"], hardware))
            if target != order["target"]:
                return f"{key}-{digest(target)}", order | {"target": target}
    elif order["processor"] not in (None, processor_key(hardware)):
        return f"{key}-{processor_key(hardware)}", order
    return key, order


def build(key: str, order: Order) -> str | None:
    """Returns why it failed."""
    folder = BUILDS / key
    if is_built(folder):
        return None
    # In its final place, since a program can hold the path that it was built in.
    with locked(BUILDS / ".locks" / key):
        if is_built(folder):  # a duplicate of this job was quicker
            return None
        shutil.rmtree(folder, ignore_errors=True)
        write_json(folder / "order.json", order)
        # In a process of its own, as a compiler can crash.
        command = [*isolation.own_module("kernelsweep.backends"), str(folder)]
        finished = process.run(
            command, isolation.own_environment(untuned=bool(order["target"])), TIMEOUT_S
        )
    failure = exit_failure(vars(finished), TIMEOUT_S)
    return failure and f"the build failed: {failure.removeprefix('exit status 1: ')}"


def main(request_file: str, receipt: str) -> None:
    hardware = probe_hardware()
    here = dict(
        localised(key, order, hardware) for key, order in read_json(request_file)["builds"].items()
    )
    outcomes = {key: build(key, order) for key, order in here.items()}
    write_json(Path(receipt), {key: failure for key, failure in outcomes.items() if failure})
