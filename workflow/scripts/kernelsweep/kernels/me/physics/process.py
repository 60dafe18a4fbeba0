"""A MadGraph process string, read and checked."""

import functools
import itertools
import math
import operator
import re
from collections import Counter
from dataclasses import dataclass

from kernelsweep.kernels.me.physics import standard_model

# The work per event grows factorially with the number of partons.
MAX_PARTONS = 6
MAX_PARTONS_WITH_TOPS = 7
_NAMES = {pdg: name for name, pdg in standard_model.PDG_IDS.items()}
_ORDER = re.compile(r"\b([a-z]\w*)(\^2)? *(==|<=|=|>(?= *\d)) *(-?\d{1,9})\b")
_DECORATION = re.compile(r"^\s*(generate|add\s+process)\b|@ *\d+|#.*")
_REFUSED = {
    "[": "loop corrections ([...])",
    ",": "decay chains (,)",
    "(": "decay chains",
    "{": "polarised particles ({...})",
    "/": "forbidden particles (/)",
    "$": "forbidden s-channels ($)",
}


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


def split_process(text: str) -> tuple[list[str], list[str], str]:
    """The names before and after the arrow, and the coupling orders, from MadGraph's spelling."""
    lowered = _DECORATION.sub(" ", text.lower())
    for mark, what in _REFUSED.items():
        if mark in lowered:
            raise ValueError(f"{what} are not supported")
    sides = [side.split() for side in _ORDER.sub(" ", lowered).split(">")]
    if len(sides) > 2:
        raise ValueError("required s-channels (> ... >) are not supported")
    if len(sides) != 2 or len(sides[0]) != 2 or len(sides[1]) < 2:
        raise ValueError("write two particles, '>', then two or more, as in 'g g > t t~ g'")
    return sides[0], sides[1], " ".join(order[0] for order in _ORDER.finditer(lowered))


def _check_orders(process: Process, orders: str) -> None:
    """With any order given, MadGraph takes all diagrams that it allows, and not only the leading ones."""
    if not (given := _ORDER.findall(orders)):
        return
    quarks = sum(map(standard_model.is_quark, process.pdg_ids))
    # Photons, Zs or Higgs bosons can take the place of a gluon between each two quark lines.
    lines = (quarks + process.leptons) // 2
    possible = range(process.qed_order, max(2 * (lines - 1), process.qed_order) + 1, 2)

    def allows(first: int, second: int) -> bool:
        """Whether amplitudes with these powers of e may interfere."""
        for name, squared, sign, limit in given:
            if name not in ("qed", "qcd", "weighted"):
                raise ValueError(f"the model has no coupling order {name.upper()}")
            vertices = len(process.pdg_ids) - 2
            each = [
                {"qed": n, "qcd": vertices - n, "weighted": vertices + n}[name]
                for n in (first, second)
            ]
            compare = {"==": operator.eq, ">": operator.gt}.get(sign, operator.le)
            if not all(compare(power, int(limit)) for power in ([sum(each)] if squared else each)):
                return False
        return True

    allowed = [pair for pair in itertools.product(possible, repeat=2) if allows(*pair)]
    if allowed != [(process.qed_order,) * 2]:
        lowest = f"QED={process.qed_order} QCD={process.qcd_order}"
        raise ValueError(f"only the lowest electroweak order, {lowest}, is computed")


@functools.lru_cache(maxsize=1024)
def parse_process(text: str) -> Process:
    """Raises ValueError, with the reason, for a process that cannot be computed."""
    before, after, orders = split_process(text)
    for name in (*before, *after):
        if name not in standard_model.PDG_IDS:
            raise ValueError(
                f"{name!r} is none of the particles {' '.join(standard_model.PDG_IDS)}"
            )
    process = Process(tuple(standard_model.PDG_IDS[name] for name in (*before, *after)))
    _check_supported(process)
    _check_orders(process, orders)
    return process
