"""Particles and couplings: MadGraph's model `sm`. Only the b, the top and the Z can have a mass."""

import math
from dataclasses import dataclass, fields

ALPHA_S = 0.118
GLUON, BOTTOM, TOP = 21, 5, 6
_QUARKS = {"d": 1, "u": 2, "s": 3, "c": 4, "b": BOTTOM, "t": TOP}
_LEPTONS = {"e": 11, "mu": 13, "ta": 15}
PDG_IDS = {
    "g": GLUON,
    **_QUARKS,
    **{f"{name}~": -pdg for name, pdg in _QUARKS.items()},
    **{f"{name}-": pdg for name, pdg in _LEPTONS.items()},
    **{f"{name}+": -pdg for name, pdg in _LEPTONS.items()},
}
COUPLINGS = ("photon", "z_left", "z_right")
_CHARGES = {"lepton": (-1, -0.5), "down": (-1 / 3, -0.5), "up": (2 / 3, 0.5)}  # and isospins
B_MASS = 4.7  # GeV, in MadGraph's default card


@dataclass(frozen=True)
class Model:
    """The inputs, in GeV. They are those of MadGraph's default card, but for the b's mass."""

    top_mass: float = 173.0
    top_width: float = 1.4915
    b_mass: float = 0.0
    z_mass: float = 91.188
    z_width: float = 2.441404
    alpha_ew: float = 1 / 132.507
    fermi_constant: float = 1.16639e-5

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            value, may_vanish = getattr(self, name), name in ("top_width", "z_width", "b_mass")
            if not 0 <= value < math.inf or not (value or may_vanish):
                least = "zero or more" if may_vanish else "more than zero"
                raise ValueError(f"{name} must be {least}, not {value}")
        if not self._mixing < 1:
            raise ValueError("z_mass, alpha_ew and fermi_constant give no real mass for the W")

    @property
    def _mixing(self) -> float:
        """The square of the sine of twice the weak mixing angle."""
        return 4 * math.pi * self.alpha_ew / (math.sqrt(2) * self.fermi_constant * self.z_mass**2)

    def mass(self, pdg: int) -> float:
        return {TOP: self.top_mass, BOTTOM: self.b_mass}.get(abs(pdg), 0.0)

    @property
    def parameters(self) -> dict[str, float]:
        """In the order in which a kernel reads them at run time."""
        sin2, e = (1 - math.sqrt(1 - self._mixing)) / 2, math.sqrt(4 * math.pi * self.alpha_ew)
        z = e / math.sqrt(sin2 * (1 - sin2))
        found = {name: v for name, v in vars(self).items() if name.endswith(("_mass", "_width"))}
        for name, (charge, isospin) in _CHARGES.items():
            values = (e * charge, z * (isospin - charge * sin2), -z * charge * sin2)
            found |= {f"{name}_{c}": value for c, value in zip(COUPLINGS, values, strict=True)}
        return found


DEFAULT = Model()
TOP_MASS, Z_MASS, Z_WIDTH, ALPHA_EW = (
    DEFAULT.top_mass,
    DEFAULT.z_mass,
    DEFAULT.z_width,
    DEFAULT.alpha_ew,
)
PARAMETERS, mass = DEFAULT.parameters, DEFAULT.mass


def is_quark(pdg: int) -> bool:
    return abs(pdg) in _QUARKS.values()


def is_lepton(pdg: int) -> bool:
    return abs(pdg) in _LEPTONS.values()


def colours(pdg: int) -> int:
    return 8 if pdg == GLUON else 3 if is_quark(pdg) else 1


def family(pdg: int) -> str:
    """Fermions of one family couple alike to the photon and the Z."""
    return "lepton" if is_lepton(pdg) else "down" if pdg % 2 else "up"


def parameters(**inputs: float) -> list[float]:
    return list(map(float, Model(**inputs).parameters.values()))
