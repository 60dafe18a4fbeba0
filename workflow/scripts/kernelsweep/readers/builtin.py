"""Read the line of JSON that a sampler's process prints."""

import json
from collections.abc import Sequence

from kernelsweep.model.failure import Cause, Failure, Unreadable
from kernelsweep.model.metric import Metric
from kernelsweep.model.run import Run, Value
from kernelsweep.model.sample import Timings
from kernelsweep.readers.medians import median_run
from kernelsweep.readers.text import output_end
from kernelsweep.records import typed

_START = '{"kernelsweep":'


def read_timings(output: str, metrics: Sequence[Metric]) -> Run:
    lines = [line for line in output.splitlines() if line.startswith(_START)]
    if not lines:
        raise Unreadable("the sample printed no result")
    printed = json.loads(lines[-1])
    if "skipped" in printed:
        return Run(skipped=printed["skipped"])
    if "wrong_answer" in printed:
        return Run(failure=Failure.wrong_answer(printed["wrong_answer"]))
    if "error" in printed:
        return Run(failure=Failure(Cause.CRASH, printed["error"]))
    try:
        timings = typed(Timings, printed)
    except ValueError as error:
        raise Unreadable(f"the sampler's Timings are not valid: {output_end(str(error))}") from None
    repeats = [
        [
            Value(m, repeat[m.name], events=timings.events.get(m.name))
            for m in metrics
            if m.name in repeat
        ]
        for repeat in timings.repeats
    ]
    values = median_run(repeats) if repeats and all(repeats) else []
    return Run(
        values,
        check=timings.check,
        regions=timings.regions,
        timeline=timings.timeline,
        doubt=timings.doubt,
    )
