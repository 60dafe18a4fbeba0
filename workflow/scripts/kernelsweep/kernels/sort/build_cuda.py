"""Build a sort for a GPU, in a few launch shapes."""

import contextlib
from pathlib import Path

from kernelsweep.backends.compile_cuda import compile_cubin, defined
from kernelsweep.backends.shapes import in_one_build
from kernelsweep.kernels.sort import tiles, trial_cuda
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.model.build import AUTO, Artefact
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Target
from kernelsweep.wording import format_bytes

FOLDER = Path(__file__).parent
_SOURCES = {"fused": ["fused.cu"], "hybrid": ["blocks.cu", "buckets.cu", "hybrid.cu"]}
_BLOCKS = {"fused": (256, 512, 1024), "hybrid": (256, 512)}
_STATIC_SHARED_BYTES = 10 * 1024  # of `hybrid` at most, beside what is asked for at the launch
_Constants = dict[str, int]


def _fused(key: KeyType, block: int) -> _Constants:
    register_bits = 5 if key.bits == 32 else 4
    return {
        "register_bits": register_bits,
        "tile_bits": register_bits + block.bit_length() - 1,
        "coalesced_bits": tiles.COALESCED_BITS,
        "most_rounds": tiles.MOST_ROUNDS,
        "dynamic_shared_bytes": block * (2**register_bits + 1) * key.bytes,
    }


def _hybrid(key: KeyType, block: int) -> _Constants:
    """A thread has as many keys as 64 registers allow. Odd numbers keep its rows in different banks."""
    keys, row = (17, 17) if key.bits == 32 else (9, 11)
    bucket_block, bins_each = min(block, 512), 9
    bins_bytes = (bucket_block * bins_each + 32) * 4
    return {
        "keys": keys,
        "digits": 512,
        "uneven_digits": 128,
        "dynamic_shared_bytes": block * keys * key.bytes,
        "row": row,
        "bins_each": bins_each,
        "bucket_block": bucket_block,
        "bucket_keys": bucket_block // 32 * 30 * row,
        "bucket_shared_bytes": (32 + bucket_block * row) * key.bytes + bins_bytes,
    }


def _in_shape(target: Target, variant: str, dtype: str, block: int) -> Artefact:
    key, constants = KeyType(dtype), {"block": block, "dynamic_shared_bytes": 0}
    needed = 0
    if variant == "fused":
        constants |= _fused(key, block)
        needed = constants["dynamic_shared_bytes"]
    elif variant == "hybrid":
        constants |= _hybrid(key, block)
        needed = max(
            constants["dynamic_shared_bytes"] + _STATIC_SHARED_BYTES,
            constants["bucket_shared_bytes"] + 1024,
        )
    if needed > target.shared_bytes:
        sizes = f"{format_bytes(needed)} of shared memory, and this GPU has {format_bytes(target.shared_bytes)}"
        raise Unavailable(f"a block of {block} needs {sizes}; use a smaller `block`")
    source = defined(KEY_BITS=key.bits, **{f"KEY_IS_{key.kind.upper()}": 1, variant.upper(): 1})
    source += defined(**{name.upper(): value for name, value in constants.items()})
    files = ["keys.cu", *_SOURCES.get(variant, ["bitonic.cu"])]
    artefact = compile_cubin(source + "".join((FOLDER / f).read_text() for f in files), target)
    shared_bytes = needed or artefact.facts["shared_bytes"]
    return artefact.with_facts(**constants, variant=variant, dtype=dtype, shared_bytes=shared_bytes)


def build(target: Target, variant: str, dtype: str, block: int | str = AUTO) -> Artefact:
    smallest, *larger = _BLOCKS.get(variant, (128, 256, 512, 1024)) if block == AUTO else [block]
    shapes = {f"{smallest} threads": _in_shape(target, variant, dtype, int(smallest))}
    with contextlib.suppress(Unavailable):
        for threads in larger:
            shapes[f"{threads} threads"] = _in_shape(target, variant, dtype, int(threads))
    return in_one_build(shapes, trial_cuda.__name__).with_facts(dtype=dtype)
