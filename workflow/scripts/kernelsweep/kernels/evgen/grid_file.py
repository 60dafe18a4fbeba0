"""Read an LHAPDF 6 grid (`lhagrid1`) once, as a build, so that workers only map an array."""

import gzip
import re
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kernelsweep.kernels.evgen.layout import FLAVOURS
from kernelsweep.model.build import Facts

DEFAULT_GRID = Path(__file__).parent / "grid" / "NNPDF23_lo_as_0130_qed_0000.dat.gz"
GRID = "grid.npy"


def flavour_index(pdg: int) -> int:
    return 5 if pdg == 21 else pdg + 5


def read_grid(path: Path) -> NDArray[np.float64]:
    """The numbers of x and Q knots, log x, log Q^2, then x f[x, Q, flavour]. End knots are repeated."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        header, *blocks = re.sub(r"(?m)^[ \t]*#.*\n?", "", file.read()).split("---")
    if "lhagrid1" not in header:
        raise ValueError("its header does not say `Format: lhagrid1`")
    x, scales, tables = None, [], []
    for block in filter(str.strip, blocks):
        own_x, q, pdg_ids, values = (
            np.array(part.split(), float) for part in block.strip().split("\n", 3)
        )
        if x is not None and not np.array_equal(x, own_x):
            raise ValueError("its subgrids have different x knots")
        x = own_x
        if values.size != len(x) * len(q) * len(pdg_ids) or min(len(x), len(q)) < 2:
            raise ValueError(
                f"a subgrid has {values.size} values for {len(x)} x {len(q)} knots of {len(pdg_ids)} flavours"
            )
        table = np.zeros((len(x), len(q), FLAVOURS))
        for pdg, column in zip(
            pdg_ids.astype(int), values.reshape(len(x), len(q), -1).T, strict=True
        ):
            if pdg == 21 or abs(pdg) <= 5:
                table[..., flavour_index(pdg)] = column.T
        scales.append(q)
        tables.append(table)
    if x is None:
        raise ValueError("it has no subgrid")
    knots = [np.pad(np.log(k), 1, "edge") for k in (x, np.concatenate(scales) ** 2)]
    table = np.pad(np.concatenate(tables, axis=1), ((1, 1), (1, 1), (0, 0)))
    return np.concatenate([list(map(len, knots)), *knots, table.ravel()])


def build_in(folder: Path, member: str | None) -> Facts:
    path = Path(member or DEFAULT_GRID)
    try:
        np.save(folder / GRID, read_grid(path))
    except (OSError, EOFError, ValueError) as error:
        sys.exit(f"{path} is not an LHAPDF 6 grid: {error}")
    return {}
