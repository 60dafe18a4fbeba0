"""A GPU profiler's launches, summarised per kernel."""

import math
import statistics
from collections import defaultdict
from typing import Any

from kernelsweep.logs.readers import READERS
from kernelsweep.logs.run import Unreadable
from kernelsweep.logs.text import numbered, output_end


def read_profile(reader: str, output: str) -> list[dict[str, Any]]:
    found = defaultdict(list)
    for run in READERS[reader].read(numbered(output)):
        for value in run.values:
            if math.isfinite(value.number):
                found[run.axes["kernel"], value.metric.name, value.metric.unit].append(value.number)
    if not found:
        raise Unreadable(f"no kernel was profiled; the output ends: {output_end(output)}")
    return [
        {
            "kernel_name": kernel,
            "launches": len(numbers),
            "metric": name,
            "value": statistics.median(numbers),
            "unit": unit,
        }
        for (kernel, name, unit), numbers in found.items()
    ]
