"""A GPU build holds a few launch shapes, each a build in a folder of its own.

Compiling them needs no GPU. Before the first use on a kind of GPU, each is checked and timed there,
and the choice is kept beside them. As a program: python -m kernelsweep.backends.shapes FOLDER...
"""

import importlib
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol, cast

from kernelsweep.backends.artefact import RECORD, read_facts
from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.files import digest, locked, read_json, write_json
from kernelsweep.model.build import Artefact, Facts
from kernelsweep.model.failure import WrongAnswer
from kernelsweep.model.machine import Gpu


class Trial(Protocol):
    def timer(self, folder: Path) -> Callable[[Path], float]:
        """For a GPU build. The function times one of its shapes, or raises WrongAnswer."""


def in_one_build(shapes: Mapping[str, Artefact], trial: str) -> Artefact:
    """`shapes` are by their descriptions, and `trial` names a module that is a Trial."""
    named = [artefact.with_facts(shape=name) for name, artefact in shapes.items()]
    if len(named) == 1:
        return named[0]
    files = {
        f"{number}/{name}": content
        for number, one in enumerate(named)
        for name, content in {**one.files, RECORD: json.dumps(one.facts).encode()}.items()
    }
    return Artefact(files, {"shapes": list(shapes), "trial": trial})


def _trials(folder: Path, gpu: Gpu | None) -> Path:
    return folder / f"trials-{digest(gpu and (gpu.name, gpu.driver, gpu.memory_bytes))}.json"


def needs_trials(folder: Path, gpu: Gpu | None) -> bool:
    return "shapes" in read_facts(folder) and not _trials(folder, gpu).exists()


def run_trials(folder: Path, gpu: Gpu | None) -> None:
    """On the current GPU. Raises WrongAnswer if no shape is right."""
    with locked(folder / "trials.lock"):  # or two processes would disturb each other's times
        if not needs_trials(folder, gpu):
            return
        facts, outcomes = read_facts(folder), list[float | str]()
        seconds = cast(Trial, importlib.import_module(facts["trial"])).timer(folder)
        for number in range(len(facts["shapes"])):
            try:
                outcomes.append(seconds(folder / str(number)))
            except WrongAnswer as error:
                outcomes.append(f"wrong answer: {error}")
        if all(isinstance(outcome, str) for outcome in outcomes):
            raise WrongAnswer(f"every launch shape gives a {outcomes[0]}")
        write_json(_trials(folder, gpu), outcomes)


def chosen(folder: Path, gpu: Gpu | None) -> tuple[Path, Facts]:
    """The build to load, and its facts, once the trials have run."""
    if "shapes" not in (facts := read_facts(folder)):
        return folder, facts
    outcomes = read_json(_trials(folder, gpu))
    least = min(outcome for outcome in outcomes if not isinstance(outcome, str))
    tried = "; ".join(
        f"{name}: {outcome if isinstance(outcome, str) else format(outcome / least, '.2f')}"
        for name, outcome in zip(facts["shapes"], outcomes, strict=True)
    )
    best = folder / str(outcomes.index(least))
    return best, {**facts, **read_facts(best), "shapes_tried": tried}


if __name__ == "__main__":
    try:
        device = probe_hardware().gpu
        for argument in sys.argv[1:]:
            run_trials(Path(argument), device)
    except WrongAnswer as error:
        sys.exit(str(error))
