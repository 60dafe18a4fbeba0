"""Read the line of JSON that a built-in suite's sample prints."""

import json

from kernelsweep.logs.sample import SampleValues, Unreadable

_START = '{"kernelsweep": 1,'


def read_builtin(output: str, headline: str) -> SampleValues:
    lines = [line for line in output.splitlines() if line.startswith(_START)]
    if not lines:
        raise Unreadable("the sample printed no result")
    printed = json.loads(lines[-1])
    # The median repeat as a whole, since each metric's own median would not add up.
    repeats = sorted(printed["repeats"], key=lambda repeat: repeat[headline])
    return SampleValues(repeats[len(repeats) // 2], printed["check"], regions=printed["regions"])
