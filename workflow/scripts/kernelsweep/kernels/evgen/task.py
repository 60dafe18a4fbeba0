"""What the launcher and a worker tell each other, a line of JSON at a time.

The worker's start is a measured phase, so these are read without a library that is slow to import.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from kernelsweep.kernels.evgen.subprocesses import Channel


@dataclass(frozen=True, kw_only=True)
class Physics:
    beams: str
    sqrt_s: float
    scale: str
    alpha_s: float
    cuts: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Task:
    """One subprocess to generate."""

    physics: Physics
    channels: list[Channel]
    points: int
    seed: int
    number: int  # among the subprocesses
    builds: dict[str, str] = field(default_factory=dict)  # the folder for each role
    events_file: str | None = None  # None for a survey, which has random numbers of its own

    @classmethod
    def from_line(cls, line: str) -> Self:
        given = json.loads(line)
        channels = [Channel(tuple(c["pdg_ids"]), c["mirrored"]) for c in given["channels"]]
        return cls(**given | {"physics": Physics(**given["physics"]), "channels": channels})


@dataclass(frozen=True)
class Integral:
    cross_section: float  # pb
    variance: float
    event_weight: float
    # The momenta, scales and matrix elements of a few events, for the caller to check.
    momenta: list[list[list[float]]]
    scales: list[list[float]]
    matrix_elements: list[float]


@dataclass(frozen=True)
class Answer:
    seconds: dict[str, float]  # by stage
    events: dict[str, int]
    laps: int
    first: float  # times on the monotonic clock, which all processes of a machine share
    last: float
    integral: Integral | None  # None as the worker starts and ends

    @classmethod
    def from_line(cls, line: str) -> Self:
        given = json.loads(line)
        return cls(**given | {"integral": given["integral"] and Integral(**given["integral"])})


def as_line(message: Task | Answer) -> str:
    return json.dumps(message, default=vars)
