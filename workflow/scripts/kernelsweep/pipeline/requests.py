"""Turn the backlog into one request per job. A job on a cluster knows nothing else of its run."""

import math
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from kernelsweep.backends.artefact import is_built
from kernelsweep.files import digest
from kernelsweep.layout import BUILDS, WORK
from kernelsweep.pipeline import slurm
from kernelsweep.pipeline.plan import Job
from kernelsweep.pipeline.sites import Site
from kernelsweep.wording import count

# With Snakemake's wildcards. A job has a .request, a .receipt and a .log there.
PROBE, BUILD, MEASURE = (
    f"{WORK}/{{run}}/{stage}/{{environment}}/{{key}}" for stage in ("probe", "build", "measure")
)
MOST_BUILD_JOBS = 4  # per site on a cluster, where each waits in the queue
BUILDS_PER_JOB = 25
OWN_BUILD_S, USERS_BUILD_S, BUILD_MEMORY_BYTES = 90, 1800, 2**31
Request = dict[str, Any]


def _project_commit() -> str | None:
    try:
        described = subprocess.run(
            ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"],
            capture_output=True,
            text=True,
        )
    except OSError:
        return None
    return described.stdout.strip() or None


def _placed(site: Site, title: str, seconds: float, gpus: int = 1, **needs: Any) -> Request:
    if not site.platform:
        return {"title": title, "setup": "", "slurm": None}
    asked = slurm.resources(site.platform, gpus * site.gpu, seconds, **needs)
    return {"title": title, "setup": site.platform.setup, "slurm": asked}


def probe_request(site: Site, queries: dict[str, Any], kept: Path | None) -> Request:
    title = f"Probing {site.name or 'the hardware'}{' with a GPU' * site.gpu}"
    return _placed(site, title, 300) | {"queries": queries, "kept": kept and str(kept)}


def _title(request: Request) -> str:
    cells = [cell["axes"] for cell in request["cells"]]
    shown = (
        dict.fromkeys(str(cell[axis]) for cell in cells)
        for axis in request["shown_axes"]
        if axis in cells[0]
    )
    return f"Measuring {request['benchmark']}: {', '.join('/'.join(values) for values in shown)}".removesuffix(
        ": "
    )[:160]


def _build_name(order: dict[str, Any]) -> str:
    options, module = order["options"], order["builder"].removeprefix("kernelsweep.suites.")
    named = (options.get(key) for key in ("process", "variant", "workload", "script"))
    what = next(filter(None, named), module).partition("\n")[0][:80]
    return f"{what} for {order['target']['backend']}" if order["target"] else what


def job_requests(jobs: list[Job], orders: dict[str, Any], run: str) -> dict[str, Request]:
    """By the job's path, without a suffix."""
    missing: defaultdict[tuple[Site, str], dict[str, None]] = defaultdict(dict)
    keys_of = [
        dict.fromkeys(key for cell in job.request["cells"] for key in cell["builds"].values())
        for job in jobs
    ]
    seen: set[str] = set()
    for job, keys in zip(jobs, keys_of, strict=True):
        missing[job.site, job.environment] |= {
            k: None for k in keys if k not in seen and not is_built(BUILDS / k)
        }
        seen.update(keys)

    requests: dict[str, Request] = {}
    receipt_of: dict[str, str] = {}
    for (site, environment), keys in missing.items():
        batches = (
            min(MOST_BUILD_JOBS, math.ceil(len(keys) / BUILDS_PER_JOB))
            if site.platform
            else len(keys)
        )
        for batch in (list(keys)[first::batches] for first in range(batches)):
            path = BUILD.format(run=run, environment=environment, key=digest(batch))
            seconds = sum(OWN_BUILD_S if orders[key]["target"] else USERS_BUILD_S for key in batch)
            title = f"Building {_build_name(orders[batch[0]])}"
            title += f" and {count(len(batch) - 1, 'other')}" if len(batch) > 1 else ""
            requests[path] = _placed(site, title, seconds, memory_bytes=BUILD_MEMORY_BYTES) | {
                "builds": {key: orders[key] for key in batch}
            }
            receipt_of |= dict.fromkeys(batch, f"{path}.receipt")

    commit = _project_commit() if jobs else None
    for job, keys in zip(jobs, keys_of, strict=True):
        request, cells = job.request, job.request["cells"]
        cpus = (
            max(cell["threads"] * cell["ranks"] for cell in cells)
            if all(cell["threads"] for cell in cells)
            else None
        )
        # The last round may start just before the budget ends.
        seconds, gpus = (
            request["budget_s"] + request["timeout_s"],
            max(1, *(cell["gpus"] for cell in cells)),
        )
        placed = _placed(
            job.site,
            _title(request),
            seconds,
            gpus,
            memory_bytes=job.memory_bytes,
            cpus=cpus,
            timed=True,
        )
        requests[MEASURE.format(run=run, environment=job.environment, key=request["key"])] = (
            request
            | placed
            | {
                "builds": {key: orders[key] for key in keys},
                "needs": sorted({receipt_of[key] for key in keys if key in receipt_of}),
                "project_commit": commit,
            }
        )
    return requests


def cluster_cost(requests: list[Request]) -> str:
    minutes = sum(slurm.for_attempt(request["slurm"], "runtime", 1) for request in requests)
    jobs = count(len(requests), "Slurm job")
    return f"{jobs} will be submitted, for at most {minutes / 60:.1f} node-hours before any retry."
