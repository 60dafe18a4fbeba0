"""What kinds of instruction a listing holds."""

import re
from collections import Counter

_INSTRUCTION = re.compile(r"^\t([a-z]\S*)\t?(.*)", re.MULTILINE)
# Packed x86 instructions that compute. Scalar code also uses xmm registers, and moves
# and masks whole ones.
_PACKED = re.compile(r"v?(p(?!ush|op|refetch|ause|xor)\w+|(?!mov|unpck|and|x?or)\w+p[sd])$")
_NEON = re.compile(r"\bv\d+\.(2d|4s)")


def instruction_mix(listing: str) -> dict[str, int]:
    """Static counts: all instructions, those on vectors of each width, and fused multiply-adds."""
    mix = Counter({"instructions": 0, "vector128": 0, "vector256": 0, "vector512": 0, "fma": 0})
    for mnemonic, operands in _INSTRUCTION.findall(listing):
        mix["instructions"] += 1
        mix["fma"] += bool(re.match(r"v?fn?m(add|sub|la|ls)", mnemonic))
        if "%zmm" in operands:
            mix["vector512"] += 1
        elif "%ymm" in operands:
            mix["vector256"] += 1
        elif ("%xmm" in operands and _PACKED.match(mnemonic)) or _NEON.search(operands):
            mix["vector128"] += 1
    return dict(mix)
