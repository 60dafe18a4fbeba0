"""Plan `fused` for a GPU: pack the network's steps into passes, and each pass into rounds.

A pass gives each block a tile: the keys whose indices differ in one chosen set of bits. It takes
steps, across stages, for as long as they fall on those bits. A round gives each thread the keys
that differ in a window of neighbouring tile bits, and takes the steps that fall on those.
"""

import functools
from dataclasses import dataclass, field

import numpy as np

COALESCED_BITS = 4  # in every tile, so that a warp reads whole runs of 16 keys
MOST_ROUNDS = 48  # in a pass


@dataclass
class Round:
    window: int  # its lowest tile bit
    steps: int = 0  # a mask of the window's bits, taken from the highest down
    # Descending runs are kept complemented, so that every comparison is ascending. After its steps,
    # a round complements the keys whose index has an odd number of these bits set.
    flip_bits: int = 0


@dataclass
class Pass:
    bits: list[int]  # of the index, in rising order
    rounds: list[Round] = field(default_factory=list)

    @property
    def mask(self) -> int:
        return sum(1 << bit for bit in self.bits)


def _rounds(
    bits: list[int], steps: list[tuple[int, int]], register_bits: int, is_first: bool
) -> list[Round]:
    top = len(bits) - register_bits
    # Device memory is read and written in a window that leaves the low bits to a warp's threads.
    rounds = [Round(top, flip_bits=0b10 * is_first)]
    for stage, bit in steps:
        position, last = bits.index(bit), rounds[-1]
        within = position - last.window
        continues = (
            0 <= within < register_bits
            and not last.flip_bits
            and not last.steps & (2 << within) - 1
        )
        if not continues:
            rounds.append(Round(max(0, position - register_bits + 1)))
        rounds[-1].steps |= 1 << position - rounds[-1].window
        if bit == 0:  # the stage ends: undo its directions, and take those of the next
            rounds[-1].flip_bits = 0b11 << stage
    if len(rounds) > 1 and rounds[0] == Round(top) and rounds[1].window >= COALESCED_BITS:
        del rounds[0]
    return rounds if rounds[-1].window >= COALESCED_BITS else [*rounds, Round(top)]


def plan(log2n: int, tile_bits: int, register_bits: int) -> list[Pass]:
    """The passes that sort 2^log2n keys, which must fill at least one tile."""
    packs: list[tuple[set[int], list[tuple[int, int]]]] = []
    for stage in range(1, log2n + 1):
        for bit in reversed(range(stage)):
            if not packs or len(packs[-1][0] | {bit}) > tile_bits:
                packs.append((set(range(COALESCED_BITS)), []))
            packs[-1][0].add(bit)
            packs[-1][1].append((stage, bit))
    passes: list[Pass] = []
    for needed, steps in packs:
        spare = [bit for bit in range(log2n) if bit not in needed]
        bits = sorted([*needed, *spare[: tile_bits - len(needed)]])
        passes.append(Pass(bits, _rounds(bits, steps, register_bits, is_first=not passes)))
    return passes


def _gathered(mask: int, bits: list[int]) -> int:
    """The mask's values at these bits, side by side."""
    return sum((mask >> bit & 1) << place for place, bit in enumerate(bits))


@functools.cache
def arguments(log2n: int, tile_bits: int, register_bits: int) -> list[np.ndarray]:
    """Each pass as a `Pass` of fused.cu."""
    registers = range(2**register_bits)
    fields = [("mask", "u8"), ("offsets", "u4", (2, len(registers))), ("flags", "u4", 3)]
    kind = np.dtype([*fields, ("rounds", "u4", (MOST_ROUNDS, 5))], align=True)
    passes, packed = plan(log2n, tile_bits, register_bits), []
    for one in passes:
        of_block = [bit for bit in range(log2n) if bit not in one.bits]
        rounds, places = [], []
        for own in one.rounds:
            window = one.bits[own.window : own.window + register_bits]
            places.append(
                [sum((r >> i & 1) << bit for i, bit in enumerate(window)) for r in registers]
            )
            flipped = sum((places[-1][r] & own.flip_bits).bit_count() % 2 << r for r in registers)
            of_thread = [bit for bit in one.bits if bit not in window]
            parities = (_gathered(own.flip_bits, bits) for bits in (of_thread, of_block))
            rounds.append((own.window, own.steps, flipped, *parities))
        flags = (one is passes[0], one is passes[-1], len(rounds))
        rounds += [(0,) * 5] * (MOST_ROUNDS - len(rounds))
        offsets = np.array([places[0], places[-1]]) >> COALESCED_BITS
        packed.append(np.array((one.mask, offsets, flags, rounds), kind))
    return packed
