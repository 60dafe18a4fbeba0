"""A MadGraph process string, read and checked."""

import functools
import math
import re
from collections import Counter
from dataclasses import dataclass

from kernelsweep.kernels.me.physics import standard_model

# The work per event grows factorially with the number of partons.
MAX_PARTONS = 6
MAX_PARTONS_WITH_TOPS = 7
_NAMES = {pdg: name for name, pdg in standard_model.PDG_IDS.items()}
_ORDER = re.compile(r"\bqed\s*<?=\s*(\d+)\s*$")


@dataclass(frozen=True)
class Process:
    pdg_ids: tuple[int, ...]  # the first two come in

    def __str__(self) -> str:
        names = [_NAMES[pdg] for pdg in self.pdg_ids]
        return " ".join([*names[:2], ">", *names[2:]])

    @property
    def all_incoming(self) -> tuple[int, ...]:
        """The particles, with each outgoing one replaced by its incoming antiparticle."""
        crossed = (pdg if pdg == standard_model.GLUON else -pdg for pdg in self.pdg_ids[2:])
        return (*self.pdg_ids[:2], *crossed)

    @property
    def masses(self) -> tuple[float, ...]:
        return tuple(map(standard_model.mass, self.pdg_ids))

    @property
    def leptons(self) -> int:
        return sum(map(standard_model.is_lepton, self.pdg_ids))

    @property
    def qed_order(self) -> int:
        return 2 if self.leptons else 0

    @property
    def qcd_order(self) -> int:
        """The power of g_s in the amplitude, and so of alpha_s in its square."""
        return len(self.pdg_ids) - 2 - self.qed_order

    @property
    def denominator(self) -> int:
        """Incoming spins and colours, and permutations of identical outgoing particles."""
        identical = math.prod(map(math.factorial, Counter(self.pdg_ids[2:]).values()))
        return 4 * math.prod(map(standard_model.colours, self.pdg_ids[:2])) * identical


def _check_supported(process: Process) -> None:
    legs = Counter(process.all_incoming)
    for pdg in legs:
        if pdg != standard_model.GLUON and legs[pdg] != legs[-pdg]:
            raise ValueError(
                f"it does not conserve the flavour of {_NAMES[abs(pdg)]}, and there is no W here"
            )
    partons = len(process.pdg_ids) - process.leptons
    if process.leptons > (2 if partons else 4):
        raise ValueError("it needs more than one photon or Z, which is not supported")
    if process.leptons and partons and not any(map(standard_model.is_quark, legs)):
        raise ValueError("leptons reach gluons only through a quark line, and it has none")
    limit = (
        MAX_PARTONS_WITH_TOPS if standard_model.TOP in legs and not process.leptons else MAX_PARTONS
    )
    if partons > limit:
        raise ValueError(f"it has {partons} quarks and gluons, and the limit is {limit}")


@functools.lru_cache(maxsize=1024)
def parse_process(text: str) -> Process:
    """Raises ValueError, with the reason, for a process that cannot be computed."""
    lowered = text.lower()
    order = _ORDER.search(lowered)
    sides = [side.split() for side in _ORDER.sub("", lowered).split(">")]
    if len(sides) != 2 or len(sides[0]) != 2 or len(sides[1]) < 2:
        raise ValueError("write two particles, '>', then two or more, as in 'g g > t t~ g'")
    names = [*sides[0], *sides[1]]
    for name in names:
        if name not in standard_model.PDG_IDS:
            raise ValueError(
                f"{name!r} is none of the particles {' '.join(standard_model.PDG_IDS)}"
            )
    process = Process(tuple(standard_model.PDG_IDS[name] for name in names))
    _check_supported(process)
    if order and int(order[1]) != process.qed_order:
        raise ValueError(f"only the lowest electroweak order, QED={process.qed_order}, is computed")
    return process
