"""Where code and data lie within their pages. In a sample that varies, so that luck averages out.

The kernel's address randomisation moves whole pages only. A loop's alignment, and which addresses
share cache sets, would be the same in every round.
"""

import functools
import os
import random
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

PAGE_BYTES, CACHE_LINE_BYTES, MALLOC_BYTES = 4096, 64, 16
_SEED = "KERNELSWEEP_SEED"  # set in a sample only

# From the System V ABI, for 64-bit little-endian ELF.
_SECTION = np.dtype("<u4,<u4,<u8,<u8,<u8,<u8,<u4,<u4,<u8,<u8")
_SECTION.names = ("name", "type", "flags", "at", "offset", "size", "link", "info", "align", "entry")
_SYMBOL = np.dtype("<u4,u1,u1,<u2,<u8,<u8")
_SYMBOL.names = ("name", "info", "other", "section", "value", "size")
_RELOCATION = np.dtype("<u8,<u4,<u4,<i8")
_RELOCATION.names = ("offset", "type", "symbol", "addend")
_SHT_SYMTAB, _SHT_RELA, _SHF_EXECINSTR, _STT_SECTION = 2, 4, 4, 3


def shifted(code: bytes, chance: random.Random) -> bytes:
    """An object file with padding in front of each section of code."""
    image, moved = bytearray(code), bytearray()
    start, count = int.from_bytes(code[40:48], "little"), int.from_bytes(code[60:62], "little")
    sections = np.frombuffer(image, _SECTION, count, start)

    def table(section: Any, entry: np.dtype[Any]) -> NDArray[Any]:
        return np.frombuffer(image, entry, section["size"] // entry.itemsize, section["offset"])

    symbols = table(sections[sections["type"] == _SHT_SYMTAB][0], _SYMBOL)
    is_a_section = symbols["info"] & 0xF == _STT_SECTION
    for index in np.flatnonzero(sections["flags"] & _SHF_EXECINSTR):
        offset, size, align = (int(sections[key][index]) for key in ("offset", "size", "align"))
        padding, is_within = (
            chance.randrange(0, PAGE_BYTES, max(align, 4)),
            symbols["section"] == index,
        )
        moved += bytes(-(len(image) + len(moved)) % CACHE_LINE_BYTES)
        sections["offset"][index], sections["size"][index] = len(image) + len(moved), size + padding
        moved += bytes(padding) + code[offset : offset + size]
        symbols["value"][is_within & ~is_a_section] += padding
        for section in sections[sections["type"] == _SHT_RELA]:
            relocations = table(section, _RELOCATION)
            relocations["addend"][(is_within & is_a_section)[relocations["symbol"]]] += padding
            if section["info"] == index:
                relocations["offset"] += padding
    return bytes(image + moved)


def placed_code(code: bytes) -> bytes:
    """Each process draws its own place, so two builds' luck is independent."""
    return shifted(code, random.Random()) if _SEED in os.environ else code


@functools.cache
def _places(size: int) -> random.Random:
    """The cells of a round get their data in the same places, as they get the same values."""
    return random.Random(f"{os.environ[_SEED]} {size}")


def aligned_empty(count: int, dtype: DTypeLike, alignment: int = CACHE_LINE_BYTES) -> NDArray[Any]:
    """By default it starts on a cache line, as whole-vector loads and stores need."""
    size = count * np.dtype(dtype).itemsize
    block = np.empty(size + PAGE_BYTES, np.uint8)
    if _SEED in os.environ:
        start = (_places(size).randrange(0, PAGE_BYTES, alignment) - block.ctypes.data) % PAGE_BYTES
    else:
        start = -block.ctypes.data % alignment
    return block[start : start + size].view(dtype)


def input_array(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Anywhere that a caller's own array could lie."""
    return aligned_empty(int(np.prod(shape)), dtype, MALLOC_BYTES).reshape(shape)
