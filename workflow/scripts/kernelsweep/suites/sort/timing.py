"""Time a sort on fresh keys and check each result, whichever backend sorts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from kernelsweep.measure.sample import Timings, WrongAnswer

Keys = NDArray[np.int32]
REPEATS = 7
MOST_KEYS_FOR_REFERENCE = 2**24  # beyond, numpy.sort would take longer than a GPU's whole sample
_CHUNK = 2**16


def fingerprint(keys: Keys) -> int:
    """The sum of the keys' hashes, which does not depend on their order."""
    total = 0
    for start in range(0, len(keys), _CHUNK):
        mixed = keys[start : start + _CHUNK].astype(np.uint64)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # from SplitMix64
            mixed *= np.uint64(multiplier)
            mixed ^= mixed >> np.uint64(29)
        total += int(mixed.sum())
    return total % 2**64


def check_sorted(keys: Keys, fingerprint_before: int) -> None:
    for start in range(0, len(keys), _CHUNK):
        chunk = keys[start : start + _CHUNK + 1]
        if not np.all(chunk[:-1] <= chunk[1:]):
            raise WrongAnswer("the keys are not in order")
    if fingerprint(keys) != fingerprint_before:
        raise WrongAnswer("the sorted keys are not the ones that went in")


def time_sorts(
    timed: Callable[[Keys], dict[str, float]], seed: int, log2n: int, variant: str
) -> Timings:
    """`timed` sorts its argument in place and returns the seconds of each phase."""
    random = np.random.default_rng(seed)
    with_reference = variant != "numpy" and 2**log2n <= MOST_KEYS_FOR_REFERENCE
    keys = np.empty(2**log2n, np.int32)
    repeats = []
    for repeat in range(1 + REPEATS):
        for start in range(0, len(keys), _CHUNK):
            chunk = keys[start : start + _CHUNK]
            chunk[:] = random.integers(-(2**31), 2**31, len(chunk), np.int32)
        before = fingerprint(keys)
        expected = np.sort(keys) if with_reference and not repeat else None
        phases = timed(keys)
        check_sorted(keys, before)
        if expected is not None and not np.array_equal(keys, expected):
            raise WrongAnswer("the keys differ from numpy.sort's")
        repeats.append(phases | {"throughput": len(keys) / phases["sorting"]})
    check = "order and a hash of the keys"
    return Timings(
        f"numpy.sort, {check}" if with_reference else check, repeats[1:]
    )  # one warmed up
