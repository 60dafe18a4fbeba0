"""Read MadGraph's param_card.dat (SLHA: Skands et al., hep-ph/0311123)."""

import re
from collections.abc import Collection
from pathlib import Path

from kernelsweep.kernels.me.physics.standard_model import BOTTOM, PDG_IDS, TOP

_ENTRIES = {
    "alpha_ew": ("sminputs", 1),
    "fermi_constant": ("sminputs", 2),
    "alpha_s": ("sminputs", 3),
    "b_mass": ("mass", BOTTOM),
    "top_mass": ("mass", TOP),
    "z_mass": ("mass", 23),
    "top_width": ("decay", TOP),
    "z_width": ("decay", 23),
}
# Those of `sm` and its restrictions. Any other belongs to another model.
_BLOCKS = {"sminputs", "mass", "decay", "yukawa", "wolfenstein", "ckmblock", "qnumbers"}


def _entries(path: Path) -> dict[tuple[str, int], float]:
    found, block = {}, ""
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").lower().splitlines(), 1):
        words = line.partition("#")[0].split()
        if words[:1] in (["block"], ["decay"]):
            block, words = (
                (words[1:] or [""])[0] if words[0] == "block" else "decay",
                words[1:] * (words[0] == "decay"),
            )
            if block not in _BLOCKS:
                raise ValueError(
                    f"{path} has the block {block!r}, so it is not a card of the model sm"
                )
        elif block == "decay":
            continue  # a branching ratio
        if words and block in ("sminputs", "mass", "decay"):
            try:
                index, value = words
                found[block, int(index)] = float(re.sub(r"(?<=[\d.])d", "e", value))
            except ValueError:
                raise ValueError(
                    f"{path}, line {number}: {' '.join(words)!r} is not an index and a number"
                ) from None
    return found


def read_card(path: Path, pdg_ids: Collection[int]) -> dict[str, float]:
    """The inputs of a Model, and alpha_s. Refuses what would change the values for these particles."""
    entries = _entries(path)
    entries.setdefault(("mass", BOTTOM), 0.0)  # as in sm-no_b_mass
    if missing := [key for key in _ENTRIES.values() if key not in entries]:
        raise ValueError(f"{path} has no entry {missing[0][1]} under {missing[0][0].upper()}")
    for name, pdg in PDG_IDS.items():
        for block, what in (("mass", "mass"), ("decay", "width")):
            is_used = pdg in map(abs, pdg_ids) and (block, pdg) not in _ENTRIES.values()
            if is_used and entries.get((block, pdg)):
                raise ValueError(f"{path} gives {name} a {what}, and here it has none")
    inputs = {name: entries[key] for name, key in _ENTRIES.items()}
    return inputs | {"alpha_ew": inputs["alpha_ew"] and 1 / inputs["alpha_ew"]}
