"""The ranks that a sample starts through srun or mpirun. The hook in each reports here."""

import platform
import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kernelsweep.backends.allocation import ask_slurm, running_steps
from kernelsweep.model.sample import Finished, RankPlace


class _Process(NamedTuple):
    cpu_s: float
    peak_bytes: int
    host: str
    place: RankPlace


def _processes(file: Path) -> list[_Process]:
    """Each has a line as it starts, and one if it ends in order."""
    found = {}
    for line in file.read_text(errors="replace").split("\n")[:-1]:
        node, host, *numbers = line.split()
        pid, microseconds, kibibytes, threads, world, *cpus = map(int, numbers)
        place = RankPlace(int(file.name), node, cpus, threads, world)
        found[pid] = _Process(microseconds / 1e6, kibibytes * 1024, host, place)
    return list(found.values())


class Placing:
    def __init__(self, folder: Path, cpus: list[int], threads: int | None) -> None:
        """`cpus` are handed out in their order. With `threads` unknown, the ranks divide them."""
        self._folder, self._steps = folder, running_steps()
        self.variables = {
            "KERNELSWEEP_RANKS": str(folder.absolute()),
            "KERNELSWEEP_CPUS": "".join(f",{cpu}" for cpu in cpus),
            "KERNELSWEEP_THREADS": str(threads or 0),
            "KERNELSWEEP_UNPINNED": "1",
        }

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True, exist_ok=True)

    def end_steps(self) -> None:
        """Ranks under Slurm are no children of ours, and outlive a launcher that was killed."""
        if left := running_steps() - self._steps:
            ask_slurm("scancel", "--signal=KILL", *left)

    def read(self, finished: Finished) -> tuple[Finished, list[RankPlace], float]:
        """With the ranks' CPU time and memory, their places, and the CPU time here that was unseen."""
        files = sorted(self._folder.iterdir(), key=lambda file: int(file.name))
        ranks = list(filter(None, map(_processes, files)))
        every = [process for rank in ranks for process in rank]
        whole = replace(
            finished,
            cpu_s=max(finished.cpu_s, sum(process.cpu_s for process in every)),
            peak_memory_bytes=max(
                finished.peak_memory_bytes, sum(max(p.peak_bytes for p in rank) for rank in ranks)
            ),
        )
        here_s = sum(process.cpu_s for process in every if process.host == platform.node())
        # A rank may be a script. Its place is that of the process that did the work.
        places = [max(rank, key=lambda process: process.cpu_s).place for rank in ranks]
        return whole, places, max(0, here_s - finished.cpu_s)
