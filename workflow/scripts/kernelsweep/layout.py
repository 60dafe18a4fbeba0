"""Where things lie within the results folder."""

import re
from pathlib import Path

from kernelsweep.files import digest

RESULTS = Path("results")  # the folder itself, unless a Snakemake module has a prefix
RAW = "raw"
EVENTS = "events"
CACHE = "cache"  # parsed attempts and logs
CODE = "code"  # copies of the package, which the jobs run
SCRATCH = "scratch"  # a private folder for each timed job
LOCKS = "locks"

# The outputs of the rules, in the order of the DAG.
PLATFORMS = "platforms"
OUTDATED = ".outdated"  # the suffix of a mark beside a probe whose machine has changed
BUILDS = "builds"
RECEIPTS = "receipts"
SHARED_JOBS = f"{RECEIPTS}/shared.jobs"  # no benchmark has such a slug
PARSED = "parsed"
TABLES = "tables"
TABLE_NAMES = (
    "samples", "cells", "comparisons", "phases", "amdahl", "regions", "scaling", "timeline", "profiles",
    "builds", "history", "ranking", "pivot", "best", "changes", "levels",
    "differences", "placement",
)  # fmt: skip
FIGURES = "figures"
REPORT = "report.html"
SUMMARY = "summary.md"
OUTCOME = "outcome.json"
GATE = "stamps/gate"


# A job is known by its output, such as receipts/NAME/KEY.1, and has these files besides.
def request_of(job: str) -> str:
    return f"requests/{job.removesuffix('.json')}.json"


def log_of(job: str) -> str:
    return f"logs/{job}.log"


def stamp_of(job: str) -> str:
    return f"stamps/{job.removesuffix('.json')}.json"


def slug(name: str) -> str:
    """A path part that is safe, readable and different for different names."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,47}", name):
        return name
    return f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:32].strip('-') or 'x'}.{digest(name)[:8]}"
