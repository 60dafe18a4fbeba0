"""Expand `p` and `j`, and gather the subprocesses that share a matrix element."""

import functools
import itertools
from collections import Counter
from dataclasses import dataclass

from kernelsweep.kernels.me.physics import standard_model
from kernelsweep.kernels.me.physics.process import (
    MAX_PARTONS_WITH_TOPS,
    Process,
    parse_process,
    split_process,
)

PARTONS = ("g", "u", "d", "s", "c", "u~", "d~", "s~", "c~")
_LIGHT = (2, 4, 1, 3, 5)
_MOST_PARTICLES = MAX_PARTONS_WITH_TOPS + 1


@dataclass(frozen=True)
class Channel:
    pdg_ids: tuple[int, ...]  # in the order of the shared matrix element's legs
    mirrored: bool  # its first leg comes from the second beam


def _relabellings(pdg_ids: tuple[int, ...]) -> list[dict[int, int]]:
    """The swaps of light flavours that keep the matrix element. With leptons, up and down differ."""
    present = [flavour for flavour in _LIGHT if flavour in map(abs, pdg_ids)]
    families = (
        [_LIGHT[:2], _LIGHT[2:]]
        if any(map(standard_model.is_lepton, pdg_ids))
        else [(2, 1, 3, 4, 5)]
    )
    choices = []
    for family in families:
        own = [flavour for flavour in present if flavour in family]
        choices.append(
            [dict(zip(order, family, strict=False)) for order in itertools.permutations(own)]
        )
    return [functools.reduce(dict.__or__, parts) for parts in itertools.product(*choices)]


def _rank(pdg: int) -> tuple[int, int, bool]:
    """MadGraph's usual order: e+ e-, t t~, u u~, d d~, gluons."""
    if standard_model.is_lepton(pdg):
        return 0, abs(pdg), pdg > 0
    return 1, (standard_model.TOP, *_LIGHT, standard_model.GLUON).index(abs(pdg)), pdg < 0


def _shared_form(pdg_ids: tuple[int, ...]) -> tuple[Process, Channel]:
    forms = []
    for names, mirrored in itertools.product(_relabellings(pdg_ids), (False, True)):
        renamed = {pdg: names.get(abs(pdg), abs(pdg)) * (1 if pdg > 0 else -1) for pdg in pdg_ids}
        legs = (
            *pdg_ids[:2][:: -1 if mirrored else 1],
            *sorted(pdg_ids[2:], key=lambda pdg: _rank(renamed[pdg])),
        )
        shared = tuple(renamed[pdg] for pdg in legs)
        gluon_first = shared[0] != standard_model.GLUON
        forms.append(
            (
                (gluon_first, list(map(_rank, shared)), mirrored),
                Process(shared),
                Channel(legs, mirrored),
            )
        )
    return min(forms, key=lambda form: form[0])[1:]


def _conserves_flavour(pdg_ids: tuple[int, ...]) -> bool:
    net: Counter[int] = Counter()
    for leg, pdg in enumerate(pdg_ids):
        net[abs(pdg)] += (pdg != standard_model.GLUON) * (1 if (pdg > 0) == (leg < 2) else -1)
    return not any(net.values())


def normal_form(text: str) -> str:
    before, after, _ = split_process(text)
    return " ".join([*before, ">", *after])


@functools.cache
def subprocesses(text: str) -> dict[str, list[Channel]]:
    """The channels, grouped by the matrix element that they share. Raises ValueError if there are none."""
    before, after, order = split_process(text)
    if len(before) + len(after) > _MOST_PARTICLES:
        raise ValueError(f"it has more than {_MOST_PARTICLES} particles")
    named = [name for name in after if name not in ("p", "j")]
    beams = [PARTONS if name in ("p", "j") else (name,) for name in before]
    found: dict[str, list[Channel]] = {}
    first_problem = None
    for incoming in itertools.product(*beams):
        for jets in itertools.combinations_with_replacement(PARTONS, len(after) - len(named)):
            names = (*incoming, *named, *jets)
            if first_problem and not _conserves_flavour(
                tuple(standard_model.PDG_IDS.get(name, 0) for name in names)
            ):
                continue
            written = " ".join([*incoming, ">", *named, *jets])
            try:
                parse_process(written)
            except ValueError as problem:
                first_problem = first_problem or problem
                continue
            shared, channel = _shared_form(parse_process(f"{written} {order}").pdg_ids)
            found.setdefault(str(shared), []).append(channel)
    if not found:
        raise ValueError(str(first_problem))
    return found
