"""Where results lie. Paths are relative, so the folder can be moved."""

import re
from pathlib import Path

from kernelsweep.files import digest

RESULTS = Path("results")
RAW = RESULTS / "raw"
BUILDS = RESULTS / "builds"
PARSED = RESULTS / "parsed"
TABLES = RESULTS / "tables"
FIGURES = RESULTS / "figures"
EVENTS = RESULTS / "events"
REPORT = RESULTS / "report.html"
SUMMARY = RESULTS / "summary.md"
PLATFORMS = RESULTS / "platforms"  # the probes of a cluster
WORK = RESULTS / "work"  # a folder per run, with its requests, receipts and logs
OUTCOME = WORK / "outcome.json"  # what the tables and the report now show
TABLE_NAMES = (
    "samples", "cells", "comparisons", "phases", "amdahl", "regions", "scaling", "timeline", "profiles",
    "builds", "history",
)  # fmt: skip


def slug(name: str) -> str:
    """A path part that is safe, readable and different for different names."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,47}", name):
        return name
    return f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:32].strip('-') or 'x'}.{digest(name)[:8]}"
