"""Rates from the user's counts, set against what this machine can do."""

import math
from collections.abc import Mapping
from pathlib import Path

from kernelsweep.files import digest, read_json, write_json
from kernelsweep.model.failure import UsersError
from kernelsweep.model.recipe import Cell
from kernelsweep.suites.python.users_file import UsersFile
from kernelsweep.wording import nearest

_RATES = {"items": "throughput", "bytes": "bandwidth", "operations": "operations"}


def counts_of(file: UsersFile, cell: Cell) -> dict[str, float]:
    """Of one call."""
    if not callable(getattr(file.module, "counts", None)):
        return {}
    counts = file.function("counts")(**file.axes_of("counts", cell))
    if not isinstance(counts, Mapping):
        raise UsersError(f"`counts` must return a dict with some of {', '.join(_RATES)}")
    for name, count in counts.items():
        if name not in _RATES:
            raise UsersError(f"`counts` returns {name!r}. {nearest(str(name), list(_RATES))}")
        if not 0 < float(count) < math.inf:
            raise UsersError(f"`counts` gives {count} {name}, and that must be more than zero")
    return {name: float(count) for name, count in counts.items()}


def rates(
    counts: Mapping[str, float],
    seconds: float,
    build: Path | None,
    cell: Cell,
    float_bytes: int,
    folder: Path,
) -> dict[str, float]:
    found = {_RATES[name]: count / seconds for name, count in counts.items()}
    if not (build and found.keys() - {"throughput"}):
        return found
    asked = (cell["backend"] == "cuda", int(cell["threads"]), max(4, float_bytes))
    if not (path := folder / f"roof-{digest(str(build), asked)}.json").exists():
        from kernelsweep.kernels.roof.measure import roof  # LLVM is slow to import

        write_json(path, roof(build, *asked))
    roofs = dict(zip(("bandwidth", "operations"), read_json(path), strict=True))
    share = max(found[name] / limit for name, limit in roofs.items() if name in found)
    return found | {"share_of_roof": 100 * share} | {f"roof_{n}": v for n, v in roofs.items()}
