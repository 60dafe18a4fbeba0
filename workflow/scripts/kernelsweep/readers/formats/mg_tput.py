"""MadGraph's throughput logs, which hold many runs of check.exe, and their .scaling tables."""

import re
from collections.abc import Iterator

from kernelsweep.model.failure import Failure
from kernelsweep.model.run import Lines
from kernelsweep.readers.crashes import crash_in
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.formats.mg_axes import Options, axes_of_path, hardware_in
from kernelsweep.readers.formats.mg_check import ONE_THREAD, Block, grid_axes
from kernelsweep.readers.quantities import NUMBER, quantity
from kernelsweep.readers.text import CUT

_COMMAND = re.compile(r"(runExe|scalingTest|runTest|cmpExe) (\S*/)?([^/\s]*)\.exe(.*)")
_ROW = re.compile(rf"({NUMBER})\s+(\d+)\s+(\d+)$")
_REGISTERS = re.compile(r'Profiling "(\w+)": launch__registers_per_thread (\d+)$')


class _Log:
    def __init__(self) -> None:
        self.runs: list[Draft] = []
        self._machine: dict[str, str] = {}
        self._options, self._block = Options(), Block()
        self._scaling: dict[str, str] | None = None
        self._folder, self._is_checking = "", False
        self._of_build: dict[str, list[Draft]] = {}  # by its folder

    def _add(self, run: Draft) -> None:
        run.hardware = self._machine
        self.runs.append(run)
        self._of_build.setdefault(self._folder, []).append(run)

    def end_block(self) -> None:
        for run in self._block.finished():
            self._add(run)
        self._block = Block()

    def _start(self, command: str, folder: str, program: str, arguments: str) -> None:
        self.end_block()
        self._folder, self._scaling = folder, None
        self._is_checking = "check" not in program or program[0] == "f" or command == "cmpExe"
        axes = {"backend": "cpp"} | axes_of_path(folder) | self._options.axes(arguments)
        axes |= {"backend": "cuda"} if program == "gcheck" else {}
        if command == "scalingTest":
            self._scaling = axes
        elif not (self._is_checking or arguments.endswith(CUT)):
            self._block = Block(axes | grid_axes(arguments))

    def _check(self, number: int, line: str) -> None:
        """A build's own tests follow its runs. The cross-checks can fail by themselves, and so only cast doubt."""
        crash, has_failed = crash_in(number, line), "FAILED" in line
        for run in self._of_build.get(self._folder, ()):
            if crash and has_failed:
                run.failure = run.failure or Failure.wrong_answer(crash.failure.reason)
            elif (crash and crash.weight) or line.startswith("ERROR!"):
                run.doubt = (
                    run.doubt or f"a check of this build failed: {line[-80:]} (line {number})"
                )

    def read(self, number: int, line: str) -> None:
        self._machine = hardware_in(line) or self._machine
        self._options.read(line)
        if command := _COMMAND.match(line):
            self._start(command[1], command[2] or "", command[3], command[4])
        elif line.startswith(("runExe", "runTest", "cmpExe")):
            self.end_block()
        elif self._scaling and (row := _ROW.match(line)):
            axes = self._scaling | {"blocks": row[2], "block": row[3]}
            self._add(Draft([quantity("throughput", row[1], "1/s", number)], axes))
        elif self._scaling and "Assertion" in line:
            failure = crash.failure if (crash := crash_in(number, line)) else INCOMPLETE
            self._add(Draft(axes=dict(self._scaling), failure=failure))
        elif registers := "PROF" in line and _REGISTERS.search(line):
            name = f"registers {registers[1]}"
            self._block.found.setdefault(
                name, quantity(name, registers[2], "", number, better=None)
            )
        elif not self._block.read(number, line):
            self.end_block()
            self._block.read(number, line)
        elif self._is_checking:
            self._check(number, line)


def read(lines: Lines) -> Iterator[Draft]:
    log = _Log()
    for number, line in lines:
        log.read(number, line)
    log.end_block()
    yield from log.runs


READER = Format(
    read,
    markers=("runExe ", "scalingTest "),
    compare="backend",
    priority=-40,
    unless_told=ONE_THREAD,
    answer="mean_me",
)
