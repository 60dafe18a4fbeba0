"""The inputs that are recorded with a build. Apart from artefact.py, since pydantic is slow to import."""

from pathlib import Path

from kernelsweep.backends.artefact import read_facts
from kernelsweep.model.observed import Observed
from kernelsweep.records import typed


def observed_by(folder: Path) -> Observed | None:
    """What the build read, if it ran the user's tools."""
    found = read_facts(folder).get("observed")
    return typed(Observed, found) if found else None
