"""A GPU profiler's launches, summarised per kernel."""

import math
import statistics
from collections import defaultdict

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.run import ProfiledMetric
from kernelsweep.readers.numbers import in_one_locale
from kernelsweep.readers.registry import reader_named
from kernelsweep.readers.text import Text


def read_profile(reader: str, output: str) -> list[ProfiledMetric]:
    found = defaultdict(list)
    for run in in_one_locale(lambda: list(reader_named(reader).read(Text(output).lines())), None):
        for value in run.values:
            if math.isfinite(value.number):
                found[run.axes["kernel"], value.metric.name, value.metric.unit].append(value.number)
    if not found:
        raise Unreadable("no kernel was profiled")
    return [
        ProfiledMetric(kernel, len(numbers), name, statistics.median(numbers), unit)
        for (kernel, name, unit), numbers in found.items()
    ]
