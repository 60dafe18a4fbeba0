"""Particles and couplings: MadGraph's model `sm` with its default card, but a massless b and tau."""

import math

ALPHA_S = 0.118
TOP_MASS, TOP_WIDTH = 173.0, 1.4915  # GeV
Z_MASS, Z_WIDTH = 91.188, 2.441404  # GeV
ALPHA_EW = 1 / 132.507
FERMI_CONSTANT = 1.16639e-5  # GeV^-2

_W_MASS2 = Z_MASS**2 / 2 + math.sqrt(
    Z_MASS**4 / 4 - math.pi * ALPHA_EW * Z_MASS**2 / (math.sqrt(2) * FERMI_CONSTANT)
)
_SIN2 = 1 - _W_MASS2 / Z_MASS**2  # of the weak mixing angle
_E = math.sqrt(4 * math.pi * ALPHA_EW)

GLUON, TOP = 21, 6
_QUARKS = {"d": 1, "u": 2, "s": 3, "c": 4, "b": 5, "t": TOP}
_LEPTONS = {"e": 11, "mu": 13, "ta": 15}
PDG_IDS = {
    "g": GLUON,
    **_QUARKS,
    **{f"{name}~": -pdg for name, pdg in _QUARKS.items()},
    **{f"{name}-": pdg for name, pdg in _LEPTONS.items()},
    **{f"{name}+": -pdg for name, pdg in _LEPTONS.items()},
}


def is_quark(pdg: int) -> bool:
    return abs(pdg) in _QUARKS.values()


def is_lepton(pdg: int) -> bool:
    return abs(pdg) in _LEPTONS.values()


def mass(pdg: int) -> float:
    return TOP_MASS if abs(pdg) == TOP else 0.0


def colours(pdg: int) -> int:
    return 8 if pdg == GLUON else 3 if is_quark(pdg) else 1


def family(pdg: int) -> str:
    """Fermions of one family couple alike to the photon and the Z."""
    return "lepton" if is_lepton(pdg) else "down" if pdg % 2 else "up"


def _couplings(charge: float, isospin: float) -> tuple[float, float, float]:
    z = _E / math.sqrt(_SIN2 * (1 - _SIN2))
    return _E * charge, z * (isospin - charge * _SIN2), -z * charge * _SIN2


COUPLINGS = ("photon", "z_left", "z_right")
PARAMETERS = {
    "top_mass": TOP_MASS,
    "top_width": TOP_WIDTH,
    "z_mass": Z_MASS,
    "z_width": Z_WIDTH,
} | {
    f"{name}_{coupling}": value
    for name, numbers in {"lepton": (-1, -0.5), "down": (-1 / 3, -0.5), "up": (2 / 3, 0.5)}.items()
    for coupling, value in zip(COUPLINGS, _couplings(*numbers), strict=True)
}


def parameters(top_width: float = TOP_WIDTH) -> list[float]:
    """As a kernel reads them at run time."""
    return list((PARAMETERS | {"top_width": float(top_width)}).values())
