"""Check a workload's results, by other means than its own."""

import numpy as np
from numpy.typing import NDArray

from kernelsweep.kernels.overhead import layout as at
from kernelsweep.model.failure import WrongAnswer


def expected_checksum(region: str, threads: int, steps: int) -> int:
    """The checksum that one instance of a region must leave."""
    if region not in ("balanced", "skewed"):
        return threads * (threads + 1) // 2 if region == "reduction" else 0
    shares = [
        1 + thread * (region == "skewed")
        for thread in range(threads)
        for _ in range(at.ITEMS_PER_THREAD)
    ]
    counts = (steps // sum(shares) * share for share in shares)
    return sum(
        (item + 1) * pow(at.MULTIPLIER, count, at.MODULUS) % at.MODULUS
        for item, count in enumerate(counts)
    )


def check_walkers(data: NDArray[np.float64], sweeps: int) -> None:
    """The determinant that the updates have tracked must be that of the final positions."""
    table = data[: at.GRID**3 * at.ELECTRONS].reshape(at.GRID, at.GRID, at.GRID, at.ELECTRONS)
    walkers = data[table.size :].reshape(-1, at.ROWS, at.ELECTRONS)
    if not np.all(walkers[:, at.STATE, 1] >= (sweeps + 1) * at.ELECTRONS):
        raise WrongAnswer("a walker missed some of its moves")
    for walker in walkers[:: max(1, len(walkers) // 8)]:
        scaled = walker[at.X : at.X + 3, :, None] * at.GRID
        knots = np.floor(scaled).astype(int) + np.arange(4)
        distance = np.abs(scaled + 1 - knots)
        wx, wy, wz = ((2 - distance) ** 3 - 4 * np.clip(1 - distance, 0, None) ** 3) / 6
        x, y, z = knots % at.GRID
        near = table[x[:, :, None, None], y[:, None, :, None], z[:, None, None, :]]
        direct = np.linalg.slogdet(np.einsum("ei,ej,ek,eijko->eo", wx, wy, wz, near)).logabsdet
        if not abs(direct - walker[at.STATE, 0]) < 1e-6:
            raise WrongAnswer(
                f"log |det| is {walker[at.STATE, 0]} by updates, but {direct} directly"
            )
