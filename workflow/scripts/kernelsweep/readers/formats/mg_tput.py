"""MadGraph's throughput logs, which hold many runs of check.exe, and their .scaling tables."""

import re
from collections.abc import Iterator

from kernelsweep.model.run import Lines
from kernelsweep.readers.draft import INCOMPLETE, Draft, Format
from kernelsweep.readers.formats.mg_check import Block
from kernelsweep.readers.quantities import NUMBER, quantity

_MACHINE = re.compile(r"^On \S+ \[CPU: (.*?)\] \[GPU: (.*?)\]")
_LAUNCH = re.compile(r"(runExe|scalingTest) (\S*?(\w*check\w*)\.exe)(?: -p (\d+) (\d+) (\d+) |$| )")
_ROW = re.compile(rf"({NUMBER})\s+(\d+)\s+(\d+)$")
_REGISTERS = re.compile(r'Profiling "(\w+)": launch__registers_per_thread (\d+)$')
_PRECISIONS = {"d": "double", "f": "float", "m": "mixed"}


def hardware_in(line: str) -> dict[str, str]:
    """The CPU and GPU that a line names, if any."""
    named = _MACHINE.match(line)
    return {"cpu": named[1], "gpu": named[2].removeprefix("none")} if named else {}


def axes_of_path(path: str) -> dict[str, str]:
    """What MadGraph's folder names say."""
    axes = {}
    if process := re.search(r"/P\d+_(?:Sigma_)?(?:sm_)?(\w+)", path):
        axes["process"] = f"sm_{process[1]}".lower()
    if build := re.search(r"build\.(\w+?)_([dfm])_inl", path):
        axes |= {"backend": build[1], "precision": _PRECISIONS[build[2]]}
    return axes


def _runs(lines: Lines, machine: dict[str, str]) -> Iterator[Draft]:
    block, scaling = Block(), None
    for number, line in lines:
        machine |= hardware_in(line)
        launch = ".exe" in line and _LAUNCH.search(line)
        if launch or line.startswith(("runExe", "runTest", "cmpExe")):
            yield from block.finished()
            block, scaling = Block(), None
        if launch and not launch[3].startswith("f"):
            axes = {"backend": "cpp"} | axes_of_path(launch[2])
            axes |= {"backend": "cuda"} if launch[3] == "gcheck" else {}
            if launch[1] == "scalingTest":
                scaling = axes
            else:
                block = Block(
                    axes
                    | {
                        a: n
                        for a, n in zip(
                            ("blocks", "block", "iterations"), launch.groups()[3:], strict=True
                        )
                        if n
                    }
                )
        elif scaling and (row := _ROW.match(line)):
            yield Draft(
                [quantity("throughput", row[1], "1/s", number)],
                scaling | {"blocks": row[2], "block": row[3]},
            )
        elif scaling and "Assertion" in line:
            yield Draft(axes=scaling | {"blocks": f"line {number}"}, failure=INCOMPLETE)
        elif registers := _REGISTERS.search(line):
            name = f"registers {registers[1]}"
            block.found.setdefault(name, quantity(name, registers[2], "", number, better=None))
        elif not block.read(number, line):
            yield from block.finished()
            block = Block()
            block.read(number, line)
    yield from block.finished()


def read(lines: Lines) -> Iterator[Draft]:
    machine: dict[str, str] = {}
    for run in _runs(lines, machine):
        run.hardware = dict(machine)
        yield run


READER = Format(read, markers=("runExe ", "scalingTest "), compare="backend", priority=-40)
