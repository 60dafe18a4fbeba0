"""The median of values that carry more than a number."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from kernelsweep.model.run import Value


def median_run(runs: Sequence[Sequence[Value]]) -> list[Value]:
    """By each run's first value. The run is taken whole, so that its phases still add up.

    Of an even number, it is the mean of the two middle runs.
    """
    if broken := [values for values in runs if not math.isfinite(values[0].number)]:
        return list(broken[0])  # which fails the cell
    ordered = sorted(runs, key=lambda values: values[0].number)
    below, above = ordered[(len(runs) - 1) // 2], ordered[len(runs) // 2]
    others = {value.metric: value.number for value in below}
    return [
        replace(v, number=statistics.fmean((v.number, others.get(v.metric, v.number))))
        for v in above
    ]
