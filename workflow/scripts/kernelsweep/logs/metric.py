"""What is known of a metric before any value of it is read."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str  # a base unit: s, 1/s, B, or empty for a plain number
    better: Literal["lower", "higher"] | None = "lower"  # None: shown, but given no verdict
    phase_of: str | None = None
    rate_of: str | None = None  # a fixed amount of work over this time, so no new evidence
    kernel: bool = False  # a phase that the backends speed up, as Amdahl's law sees it
    plotted: bool = False  # gets a figure beside the headline
