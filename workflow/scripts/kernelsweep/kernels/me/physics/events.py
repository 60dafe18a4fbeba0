"""What an event's momenta must obey. The kernel checks them all, and this says what was wrong."""

import numpy as np

from kernelsweep.kernels.me.physics.process import Process
from kernelsweep.kernels.me.physics.standard_model import B_MASS, BOTTOM, Model

TOLERANCE = 1e-5  # of E^2 for a mass shell, and of the total energy for conservation
REFUSED = -1.0  # what a kernel gives in place of the value of an event that is not physical


def _squared_masses(momenta: np.ndarray) -> np.ndarray:
    return np.square(momenta.astype(float)) @ np.array([1.0, -1, -1, -1])


def b_mass_in(events: np.ndarray, pdg_ids: tuple[int, ...]) -> float:
    """MadGraph's default, or none as in its five-flavour scheme: whichever the softest b is nearer to."""
    quarks = events[:, np.abs(pdg_ids) == BOTTOM].reshape(-1, 4)
    if not len(quarks):
        return 0.0
    return B_MASS * bool(_squared_masses(quarks[np.argmin(quarks[:, 0])]) > B_MASS**2 / 2)


def why_refused(event: np.ndarray, process: Process, model: Model, value: float) -> str:
    if not np.isfinite(event).all():
        return "its momenta are not all finite"
    if value != REFUSED:
        return f"|M|^2 is {value}, as at a pole"
    names, energies, squares = (
        str(process).replace("> ", "").split(),
        event[:, 0],
        _squared_masses(event),
    )
    for leg, pdg in enumerate(process.pdg_ids):
        off_shell = abs(squares[leg] - model.mass(pdg) ** 2)
        if not (energies[leg] > 0 and off_shell < TOLERANCE * float(energies[leg]) ** 2):
            return (
                f"particle {leg} ({names[leg]}) has E = {energies[leg]:g} and m^2 = {squares[leg]:.6g}, and its mass is"
                f" {model.mass(pdg):g}. Momenta must be (E, px, py, pz) in GeV, on shell to {TOLERANCE:g} of E^2"
            )
    missing = ", ".join(f"{c:.3g}" for c in event[:2].sum(0, float) - event[2:].sum(0, float))
    return f"momentum is not conserved: in minus out is ({missing}) GeV"
