"""Where MadGraph's values for a process are, if the package ships them."""

from pathlib import Path

from kernelsweep.kernels.me.physics.process import Process

FOLDER = Path(__file__).parent / "madgraph"


def reference_file(process: Process) -> Path | None:
    name = str(process).translate(str.maketrans(">~+-", "_xpm", " "))
    path = FOLDER / f"{name}.json"
    return path if path.exists() else None
