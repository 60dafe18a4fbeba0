"""The arrays that the generator hands to its compiled stages."""

import numpy as np
from numpy.typing import NDArray

from kernelsweep.kernels.evgen.task import Physics
from kernelsweep.kernels.me.physics import standard_model

CUTS = {
    "jet_pt_min": 20.0,
    "jet_abs_eta_max": 5.0,
    "lepton_pt_min": 10.0,
    "lepton_abs_eta_max": 2.5,
    "delta_r_min": 0.4,
    "lepton_pair_mass_min": 50.0,
}
# setup[...]: the cuts, in that order, then these, then each outgoing particle's kind, then the bodies' limits.
JET_PT, JET_ETA, LEPTON_PT, LEPTON_ETA, DELTA_R, PAIR_MASS = range(6)
SQRT_S, PROTONS, PARTICLES, BODIES, CHANNELS, ORDERS, ALPHA_S, KINDS = range(6, 14)
JET, LEPTON, TOP = range(3)

# A body is an outgoing particle, or a lepton pair before it decays.
# Its limits. A follower is identical to the body before it, and has the smaller pT.
LEAST_PT, PT_OFFSET, MOST_RAPIDITY, FIXED_MASS2, FOLLOWS, LIMITS = range(6)
# Its state in one point. PLUS and MINUS are E + pz and E - pz.
PX, PY, PLUS, MINUS, MASS2, PT, RAPIDITY, AZIMUTH, MASS_PLACE, STATE = range(10)

# A channel has a probability for each option of each variable: two for each body, and the pair's mass.
BINS = 24
OPTIONS = 4 * BINS
# A body's first variable: a bin of pT, MINUS or PLUS, or that it takes the recoil (of a leader, on a side).
PT_BINS, MINUS_BINS, PLUS_BINS, RECOILS = range(0, OPTIONS, BINS)
# Its second: a bin of rapidity, that momentum conservation fixes it, or the earlier body that it is near.
RAPIDITY_BINS, FIXED, NEAR = 0, RECOILS, RECOILS + 1

# Random numbers, after three for each body: the pair's mass and decay, and the channel.
MORE_NUMBERS = 4
FEWEST_POINTS = 100  # per subprocess

FLAVOURS = 11  # of a density: the PDG numbers -5 to 5, with the gluon at 0

Z_MASS2 = standard_model.Z_MASS**2
BETA_0 = 23 / (12 * np.pi)  # one loop, five flavours
LOWEST_SCALE2 = 4.0  # GeV^2, where alpha_s is frozen
JET_RADIUS2 = 1.0  # D^2 of the kT measure


LAUNCH_CAUSES = (
    "interpreter_start",
    "kernel_loading",
    "gpu_context",
    "messages",
    "worker_exit",
    "merging",
)


def kinds_of(pdg_ids: tuple[int, ...]) -> tuple[int, ...]:
    """LEPTON, TOP or JET for each outgoing particle. They come in that order."""
    return tuple(
        LEPTON if standard_model.is_lepton(pdg) else TOP if standard_model.mass(pdg) else JET
        for pdg in pdg_ids[2:]
    )


def clusterings(kinds: tuple[int, ...]) -> int:
    """Jets are clustered until the hard process is left, which needs a top, a lepton or two jets."""
    return kinds.count(JET) - 2 * (set(kinds) == {JET})


def body_limits(pdg_ids: tuple[int, ...], physics: Physics) -> NDArray[np.float64]:
    cuts, kinds, top = physics.cuts, kinds_of(pdg_ids), standard_model.TOP_MASS
    by_kind = {
        JET: (cuts["jet_pt_min"], cuts["jet_pt_min"], cuts["jet_abs_eta_max"], 0),
        LEPTON: (cuts["lepton_pt_min"], cuts["lepton_pt_min"], cuts["lepton_abs_eta_max"], 0),
        TOP: (0, top, np.inf, top**2),
    }
    rows = [
        (*by_kind[kind], i > 0 and pdg_ids[2 + i] == pdg_ids[1 + i]) for i, kind in enumerate(kinds)
    ]
    if kinds[:2] == (LEPTON, LEPTON) and (physics.beams == "protons" or len(kinds) > 2):
        rows[:2] = [(0, standard_model.Z_MASS, np.inf, 0, False)]
    limits = np.array(rows, float)
    limits[:, FOLLOWS] *= len(rows) > 2  # two bodies have the same pT
    return limits


def setup_array(
    pdg_ids: tuple[int, ...], physics: Physics, channels: int = 0
) -> NDArray[np.float64]:
    limits, orders, run = body_limits(pdg_ids, physics), 1, 1
    for follows in limits[:, FOLLOWS]:
        run = run + 1 if follows else 1
        orders *= run
    protons = physics.beams == "protons"
    numbers = (
        physics.sqrt_s,
        protons,
        len(pdg_ids),
        len(limits),
        channels,
        orders,
        physics.alpha_s,
    )
    cuts = (physics.cuts[name] for name in CUTS)
    return np.array([*cuts, *numbers, *kinds_of(pdg_ids), *limits.flat], float)
