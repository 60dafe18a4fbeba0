"""The lines with which a shell, a runtime, MPI, a test runner or a scheduler says that a run failed."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from kernelsweep.model.failure import Cause, Failure
from kernelsweep.readers.text import Text, words_in


class Weight(IntEnum):
    HINT = 0  # words that a healthy program may print too. They count only after its last value
    SURE = 1
    SCHEDULER = 2  # which knows the cause best


_SIGNALS = (
    "Segmentation fault|Bus error|Illegal instruction|Floating point exception|Aborted|Killed"
)
_NO_MEMORY = "it ran out of memory"
# Words to look for, which is quick; what their line must match; and the reason, if not the match.
_SIGNS = [
    (words.split("|"), re.compile(pattern or words), weight, reason)
    for words, pattern, weight, reason in (
        ("DUE TO", "DUE TO TIME LIMIT", Weight.SCHEDULER, "it reached Slurm's time limit"),
        ("DUE TO", "DUE TO NODE FAILURE", Weight.SCHEDULER, "its node failed"),
        ("kill", "oom[-_]kill", Weight.SCHEDULER, _NO_MEMORY),
        ("emory", "Out Of Memory|[Ee]xceeded (job |step )?memory limit", Weight.SCHEDULER, _NO_MEMORY),
        ("CANCELLED AT", "", Weight.SCHEDULER, "it was cancelled"),
        ("kill", "PBS: job killed.{0,80}|TERM_[A-Z]+: job killed.{0,80}", Weight.SCHEDULER, "{}"),
        ("MPI_A", r"MPI_ABORT was invoked( on rank \d+)?|called MPI_Abort", Weight.SURE, "it was aborted: {}"),
        ("==ERROR==", r"^==ERROR== (?P<said>[A-Z]\w+)$", Weight.SURE, "Nsight Compute reports {}"),
        ("BAD TERMINATION|MPI_ERRORS_ARE_FATAL", "", Weight.SURE, "it was aborted: {}"),
        (
            "run |exec |ORTE|PRTE",
            r"(mpirun|mpiexec|prterun) (noticed that|detected that|has exited|was unable)|[OP]RTE has lost",
            Weight.SURE, "it was aborted: {}",
        ),
        (
            "xited with",
            r"[Ee]xited with (exit code|non-zero status) [1-9]\d*", Weight.SURE, "a step failed: {}",
        ),
        ("srun: ", r"srun: (error: .{0,80}tasks? \d.{0,60}|Job step aborted)", Weight.SURE, "a step failed: {}"),
        (
            "FAILED| failed",
            r"\[  FAILED  \].{0,80}|\d FAILED TESTS?|\b[1-9]\d* tests failed out of|^=+ [1-9]\d* failed",
            Weight.SURE, "its tests failed: {}",
        ),
        (
            "FAILED|Failed Validation|UNSUCCESSFUL",  # HPL, STREAM and the NAS benchmarks
            r"\.{5} FAILED|Failed Validation|Verification += +UNSUCCESSFUL", Weight.SURE, "its own check failed: {}",
        ),
        (
            "State: |Fatal error:|Received the",  # seff and GROMACS
            r"^State: (FAILED|TIMEOUT|CANCELLED|OUT_OF_MEMORY|NODE_FAIL)|^Fatal error:|Received the \w+ signal",
            Weight.SURE, "it crashed: {}",
        ),
        (
            "signal|terminate called|forrtl|ERROR STOP|ortran runtime",
            r"(terminated by|received) signal \w+|terminate called|forrtl: severe|ERROR STOP|Fortran runtime error",
            Weight.SURE, "it crashed: {}",
        ),
        (
            _SIGNALS,
            rf"(?:^|: +(?:\d+ +)?)(?P<said>{_SIGNALS})(?=$|: [1-9]\d?$|  | \()"
            rf"|(?<=\d )({_SIGNALS})(?=  | \(core)|Segmentation fault\b",
            Weight.SURE, "it crashed: {}",
        ),
        (
            "Aborted|Killed|exception|Illegal|rror|bad_alloc|emory| failed|Traceback|ERROR",
            rf"\b({_SIGNALS})\W*$|^ERROR\b.{{0,80}}|bad_alloc|out of memory|CUDA error|Assertion .{{1,200}} failed"
            r"|^Traceback \(most|^make.{0,5}: \*\*\* .{0,200}Error \d+",
            Weight.HINT, "it crashed: {}",
        ),
    )
]  # fmt: skip
_WORDS = {word for words, *_ in _SIGNS for word in words}
_LONGEST = 2000  # characters on each side of a word


class Crash(NamedTuple):
    line: int
    weight: Weight
    reason: str

    @property
    def failure(self) -> Failure:
        return Failure(Cause.CRASH, f"{self.reason} (line {self.line})")


def crash_in(number: int, line: str) -> Crash | None:
    for words, pattern, weight, reason in _SIGNS:
        if any(map(line.__contains__, words)) and (match := pattern.search(line[: 2 * _LONGEST])):
            return Crash(number, weight, reason.format(match[match.lastgroup or 0]))
    return None


def _suspects(chunk: str) -> Iterator[tuple[int, int]]:
    """The start and the end of each line that holds one of the words."""
    for word in words_in(chunk, _WORDS):
        end = 0
        while (at := chunk.find(word, end)) >= 0:
            earliest, end = max(0, at - _LONGEST), chunk.find("\n", at, at + _LONGEST)
            end = at + _LONGEST if end < 0 else end
            yield max(earliest, chunk.rfind("\n", earliest, at) + 1), end


def crashes_in(text: Text) -> list[Crash]:
    found, line = [], 1
    for chunk in text.chunks():
        counted = 0
        for start, end in sorted(set(_suspects(chunk))):
            line, counted = line + chunk.count("\n", counted, start), start
            found.append(crash_in(line, chunk[start:end]))
        line += chunk.count("\n", counted)
    return list(filter(None, found))


def gravest(crashes: list[Crash]) -> Crash | None:
    """Of equals the first, since the others follow from it."""
    return max(crashes, key=lambda crash: crash.weight, default=None)
