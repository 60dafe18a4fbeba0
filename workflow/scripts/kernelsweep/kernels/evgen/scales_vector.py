"""The scales of scales_scalar.py with no branch, so that events can run in lockstep.

Every event takes every candidate clustering, and masks choose among the results.
"""

import functools

from kernelsweep.kernels.evgen.layout import (
    BETA_0,
    JET,
    JET_RADIUS2,
    LEPTON,
    LOWEST_SCALE2,
    TOP,
    Z_MASS2,
    clusterings,
)
from kernelsweep.kernels.me.algebra import Real, Routine, Trace, where_less

Momentum = list[Real]


def _sum(terms: list[Real]) -> Real:
    return functools.reduce(Real.__add__, terms)


def _cluster_once(trace: Trace, jets: list[Momentum]) -> tuple[Real, list[Momentum]]:
    pt2 = [(jet[1] * jet[1] + jet[2] * jet[2]).held() for jet in jets]
    per_pt = [square.sqrt().inverse() for square in pt2] if len(jets) > 1 else []
    least, kept, gone = pt2[0], trace.number(-1), trace.number(0)
    for j, b in enumerate(jets[1:], 1):
        candidates = [(pt2[j], -1)]
        for i, a in enumerate(jets[:j]):
            product = a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3]
            softer = where_less(pt2[i], pt2[j], pt2[i], pt2[j])
            candidates.append((softer * (2 / JET_RADIUS2) * product * per_pt[i] * per_pt[j], i))
        for distance, i in candidates:
            kept = where_less(distance, least, trace.number(i), kept)
            gone = where_less(distance, least, trace.number(j), gone)
            least = where_less(distance, least, distance, least)
    left = []
    removed = jets[0]
    for j, jet in enumerate(jets[1:], 1):
        removed = [
            where_less(gone, trace.number(j), old, new)
            for old, new in zip(removed, jet, strict=True)
        ]
    for i in range(len(jets) - 1):
        # The jet that is kept comes before the one that is gone, so it has not moved.
        offset, half = kept - i, trace.number(0.5)
        added = [where_less(offset * offset, half, c, trace.number(0)) for c in removed]
        moved = [
            where_less(trace.number(i), gone, a, b)
            for a, b in zip(jets[i], jets[i + 1], strict=True)
        ]
        left.append([(a + b).held() for a, b in zip(moved, added, strict=True)])
    return least, left


def scales(kinds: tuple[int, ...], alpha_s_at_z: float) -> Routine:
    trace = Trace()
    numbers = trace.operand((True,) * 4 * (2 + len(kinds)), "input")
    jets, leptons, tops = (
        [numbers[4 * i : 4 * i + 4] for i, own in enumerate(kinds, 2) if own == kind]
        for kind in (JET, LEPTON, TOP)
    )
    found = []
    for _ in range(clusterings(kinds)):
        scale2, jets = _cluster_once(trace, jets)
        found.append(scale2)
    if tops:
        hard = _sum([p[0] * p[0] - p[3] * p[3] for p in tops]) * (1 / len(tops))
    elif leptons:
        energy, along = (_sum([p[axis] for p in leptons]) for axis in (0, 3))
        hard = energy * energy - along * along
    else:
        hard = _sum([p[1] * p[1] + p[2] * p[2] for p in jets]) * 0.5
    lowest = trace.number(LOWEST_SCALE2)
    logarithm = (where_less(hard, lowest, lowest, hard) * (1 / Z_MASS2)).apply("log")
    alpha_s = (logarithm * (alpha_s_at_z * BETA_0) + 1).inverse() * alpha_s_at_z
    return trace.routine("scales", [hard, alpha_s, *found], keep_zeros=True)
