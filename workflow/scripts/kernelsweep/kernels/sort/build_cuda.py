"""Build a sort for a GPU."""

from pathlib import Path

from kernelsweep.backends.compile_cuda import compile_cubin, shared_memory_limit
from kernelsweep.kernels.sort.keytypes import KeyType
from kernelsweep.model.build import Artefact
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Target
from kernelsweep.wording import format_bytes

FOLDER = Path(__file__).parent
_SOURCES = {"fused": "fused.cu", "hybrid": "hybrid.cu"}
_DIGITS = 512
_STATIC_SHARED_BYTES = 8 * 1024  # at most, beside what is asked for at the launch


def build(target: Target, variant: str, dtype: str, block: int) -> Artefact:
    key = KeyType(dtype)
    constants = {
        "BLOCK": block,
        "KEY_BITS": key.bits,
        f"KEY_IS_{key.kind.upper()}": 1,
        variant.upper(): 1,
    }
    facts = {"block": block, "dynamic_shared_bytes": 0}
    if variant == "fused":
        register_bits = constants["REGISTER_BITS"] = 5 if key.bits == 32 else 4
        tile_bits = constants["TILE_BITS"] = register_bits + block.bit_length() - 1
        facts |= {"tile_bits": tile_bits, "register_bits": register_bits}
        facts["dynamic_shared_bytes"] = (
            2**tile_bits + 2 ** (tile_bits - register_bits)
        ) * key.bytes
    elif variant == "hybrid":
        tile_keys = block * 64 // key.bytes
        constants |= {"TILE_KEYS": tile_keys, "DIGITS": _DIGITS}
        facts |= {"tile_keys": tile_keys, "digits": _DIGITS, "segment_words": 8, "bucket_words": 2}
        facts["dynamic_shared_bytes"] = tile_keys * key.bytes + tile_keys // 2 * 4
    needed, limit = (
        facts["dynamic_shared_bytes"],
        shared_memory_limit(target) - _STATIC_SHARED_BYTES,
    )
    if needed > limit:
        sizes = f"{format_bytes(needed)} of shared memory, and {target.processor} has {format_bytes(limit)}"
        raise Unavailable(f"a block of {block} needs {sizes}; use a smaller `block`")
    source = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    source += (FOLDER / "keys.cu").read_text() + (
        FOLDER / _SOURCES.get(variant, "bitonic.cu")
    ).read_text()
    artefact = compile_cubin(source, target)
    return artefact.with_facts(**facts, shared_bytes=artefact.facts["shared_bytes"] + needed)
