"""Read the line of JSON that a built-in suite's sample prints."""

import json
from collections.abc import Sequence

from kernelsweep.logs.metric import Metric
from kernelsweep.logs.run import Run, Unreadable, Value

_START = '{"kernelsweep":'


def read_builtin(output: str, metrics: Sequence[Metric]) -> Run:
    lines = [line for line in output.splitlines() if line.startswith(_START)]
    if not lines:
        raise Unreadable("the sample printed no result")
    printed = json.loads(lines[-1])
    if "skipped" in printed:
        return Run(skipped=printed["skipped"])
    # The median repeat as a whole, since each metric's own median would not add up.
    repeats = sorted(printed["repeats"], key=lambda repeat: repeat.get(metrics[0].name, 0))
    median = repeats[len(repeats) // 2]
    values = [
        Value(metric, median[metric.name], events=printed["events"].get(metric.name))
        for metric in metrics
        if metric.name in median
    ]
    return Run(
        values, check=printed["check"], regions=printed["regions"], timeline=printed["timeline"]
    )
