"""What a reader makes of one sample's output."""

from dataclasses import dataclass, field
from typing import Any


class Unreadable(Exception):
    """The output lacks a valid result. The message is the reason why its cell fails."""


@dataclass
class SampleValues:
    values: dict[str, float]  # by metric, in base units
    check: str  # what the answer was checked against
    resolutions: dict[str, float] = field(default_factory=dict)  # of values that were rounded
    regions: list[dict[str, Any]] = field(default_factory=list)
