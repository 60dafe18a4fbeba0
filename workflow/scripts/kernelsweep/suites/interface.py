"""What a suite declares. It describes the work; the harness builds, runs and times it.

Builders and samplers are named and not imported, so that planning stays quick and each result is
keyed on just the modules that made it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kernelsweep.backends.probe import Hardware
from kernelsweep.logs.reading import Reading
from kernelsweep.wording import nearest

AxisValue = str | int
Cell = dict[str, AxisValue]


@dataclass(frozen=True)
class Axis:
    parse: Callable[[str], AxisValue]  # from the text as typed; raises ValueError with the reason
    default: (
        AxisValue | Callable[[Cell], AxisValue]
    )  # a function sees those given or declared before
    excludes: str | None = None  # an axis that says the same in another way


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(nearest(text, choices))
        return text.lower()

    return parse


def whole_number(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            number = float(text)  # which reads 1e6 and 1_000 too
        except ValueError:
            number = 0.5
        if not number.is_integer():
            raise ValueError(f"Use a whole number from {lowest} to {highest}.")
        if not lowest <= number <= highest:
            raise ValueError(
                f"The nearest valid value is {lowest if number < lowest else highest}."
            )
        return int(number)

    return parse


def positive_number(text: str) -> str:
    try:
        if 0 < float(text) < 1e9:
            return f"{float(text):.12g}"
    except ValueError:
        pass
    raise ValueError("Use a positive number.")


def yes_or_no(text: str) -> str:
    spellings = {
        "yes": "true",
        "on": "true",
        "1": "true",
        "no": "false",
        "off": "false",
        "0": "false",
    }
    return one_of("true", "false")(spellings.get(text.lower(), text))


def warp_multiple(text: str) -> int:
    """The size of a CUDA block."""
    threads = whole_number(32, 1024)(text)
    if threads % 32:
        raise ValueError(
            f"The nearest valid value is {round(threads / 32) * 32}, a multiple of 32."
        )
    return threads


Query = dict[str, Any]  # for backends/tools.py


@dataclass(frozen=True)
class Build:
    builder: (
        str  # a module with build(target, **options); with no backend, build_in(folder, options)
    )
    backend: str | None
    options: Mapping[str, Any] = field(default_factory=dict)
    tools: Query | None = None
    content: str | None = None  # a digest to key it on, if the options also say where files lie


@dataclass(frozen=True)
class Recipe:
    """How to measure one cell."""

    sampler: str | None  # a module with sample(builds, seed, **options) -> Timings
    options: Mapping[str, Any]
    backend: str | None  # None for a user's program
    builds: Mapping[str, Build] = field(default_factory=dict)  # "kernel" is the one that is timed
    threads: int | None = 1  # per rank; None if unknown
    environment: Mapping[str, str] = field(default_factory=dict)
    ranks: int = 1
    pinned: bool = True
    gpus: int = 0  # that a user's program asks for
    memory_bytes: int = 0  # that its data takes, if known
    tools: Query | None = None
    launcher: str = "kernelsweep.measure.builtin"  # a module with program(task, builds, scratch)
    regions: "Recipe | None" = None  # a run apart from the timed ones, for its parallel regions

    @property
    def queries(self) -> list[Query]:
        return [query for query in (self.tools, *(b.tools for b in self.builds.values())) if query]


@dataclass(frozen=True)
class Suite:
    axes: Mapping[str, Axis]
    reading: Reading
    recipe: Callable[[Any, Hardware], Recipe]  # of a cell; raises Unavailable to skip it
    tools: Callable[[Any], list[Query]] = lambda _cell: []  # what the probe must look up for a cell
    needs_gpu: Callable[[Any], bool] = lambda cell: cell.get("backend") == "cuda"
