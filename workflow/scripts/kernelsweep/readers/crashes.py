"""The lines with which a shell, a runtime or Slurm says that a program died."""

import re
from collections.abc import Iterator

from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.run import Lines

_BY_SCHEDULER = {
    "DUE TO TIME LIMIT": "it reached Slurm's time limit",
    "DUE TO NODE FAILURE": "its node failed",
    r"oom[-_]kill|Out Of Memory|[Ee]xceeded (?:job |step )?memory limit": "it ran out of memory",
    "CANCELLED AT": "it was cancelled",
}
_BY_ITSELF = (
    r"Segmentation fault|Bus error|Illegal instruction|Floating point exception|\bAborted\b|\bKilled\b"
    "|bad_alloc|out of memory|CUDA error|Assertion .{1,200} failed"
)
_ANY = re.compile("|".join([*_BY_SCHEDULER, _BY_ITSELF]))
_HINTS = (
    "DUE TO",
    "oom",
    "emory",
    "CANCELLED",
    "fault",
    "rror",
    "Illegal",
    "exception",
    "Abort",
    "Killed",
    "bad_",
    "Assertion",
)


class Crashes:
    """Watches the lines on their way to a reader."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.by_scheduler = False
        self.line = 0

    def watch(self, lines: Lines) -> Iterator[tuple[int, str]]:
        for number, line in lines:
            if (
                any(map(line.__contains__, _HINTS))
                and (match := _ANY.search(line))
                and not self.by_scheduler
            ):
                known = [
                    reason for pattern, reason in _BY_SCHEDULER.items() if re.search(pattern, line)
                ]
                self.reason, self.by_scheduler = (
                    (known[0] if known else f"it crashed: {match[0]}"),
                    bool(known),
                )
                self.line = number
            yield number, line

    def take(self) -> Failure | None:
        reason, self.reason, self.by_scheduler = self.reason, None, False
        return Failure(Cause.CRASH, f"{reason} (line {self.line})") if reason else None
