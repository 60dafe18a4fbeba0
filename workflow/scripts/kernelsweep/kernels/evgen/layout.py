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
# setup[...]: the cuts, in that order, then these, then each particle's kind.
JET_PT, JET_ETA, LEPTON_PT, LEPTON_ETA, DELTA_R, PAIR_MASS = range(6)
SQRT_S, PROTONS, PARTICLES, DIMENSIONS, ALPHA_S, KINDS = range(6, 12)
JET, LEPTON, TOP = range(3)
BINS = 64  # per dimension of the sampling grid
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


def setup_array(pdg_ids: tuple[int, ...], physics: Physics) -> NDArray[np.float64]:
    protons = physics.beams == "protons"
    dimensions = 3 * len(pdg_ids[2:]) - (2 if protons else 4)
    numbers = (physics.sqrt_s, protons, len(pdg_ids), dimensions, physics.alpha_s)
    return np.array([*(physics.cuts[name] for name in CUTS), *numbers, *kinds_of(pdg_ids)], float)
