"""madevent's [COUNTERS] lines, in every style. Names identify them: their numbers are not stable."""

import math
import re
from dataclasses import replace

from kernelsweep.model.run import Value
from kernelsweep.readers.quantities import NUMBER, quantity

PROGRAM = "PROGRAM TOTAL"
_COUNTER = re.compile(
    rf"\[(?:madevent )?COUNTERS\]\s+(?P<name>[A-Za-z]\S*(?: [A-Za-z]\S*)*)"
    rf"\s++(?:\(\s*\d+\s*\)\s*+)?:?\s*+(?P<seconds>{NUMBER})"
    rf"(?:$|s(?: for\s+(?P<events>\d{{1,15}}) events(?: => throughput is (?P<rate>{NUMBER}) events/s)?)?)"
)


def counter(number: int, line: str) -> list[Value]:
    """The time, and the rate if it counted events."""
    if not (match := "COUNTERS]" in line and _COUNTER.search(line)):
        return []
    name, events = match["name"], int(match["events"] or 0)
    is_part = name != PROGRAM and not name.startswith("OVERALL")  # which are subtotals
    declared = {"phase_of": PROGRAM, "kernel": name.endswith(" MEs")} if is_part else {}
    time = replace(quantity(name, match["seconds"], "s", number, **declared), events=events or None)
    if not (match["rate"] and events and 0 < time.number < math.inf):
        return [time]
    rate = quantity(f"{name} throughput", match["rate"], "1/s", number, rate_of=name)
    true_rate = events / time.number
    if not 0.5 < rate.number / true_rate < 2:  # one style prints seconds per event under this label
        rate = replace(rate, number=true_rate, resolution=true_rate * time.resolution / time.number)
    return [time, rate]


def outside_program(total: Value, program: Value) -> Value:
    """The launch scripts' time."""
    metric = replace(program.metric, name="outside the program")
    return Value(
        metric, total.number - program.number, total.resolution + program.resolution, total.line
    )
