"""Phase-space points by RAMBO (Kleiss, Stirling and Ellis, CPC 40 (1986) 359)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SQRT_S = 1500.0  # GeV, as in MadGraph's own throughput tests
_NEWTON_STEPS = 8


def rambo(random: NDArray[np.float64], masses: Sequence[float]) -> NDArray[np.float64]:
    """momenta[event, particle, (E, px, py, pz)] from random[event, outgoing particle, 4] in (0, 1]."""
    cos, phi = 2 * random[..., 0] - 1, 2 * np.pi * random[..., 1]
    sin = np.sqrt(1 - cos**2)
    energy = -np.log(random[..., 2] * random[..., 3])[..., None]
    space = energy * np.stack([sin * np.cos(phi), sin * np.sin(phi), cos], axis=-1)

    # Boost to the frame in which the momenta add up to zero.
    total_energy, total_space = energy.sum(1, keepdims=True), space.sum(1, keepdims=True)
    mass = np.sqrt(total_energy**2 - (total_space**2).sum(-1, keepdims=True))
    boost, gamma = -total_space / mass, total_energy / mass
    along = (boost * space).sum(-1, keepdims=True)
    space = (space + boost * (energy + along / (1 + gamma))) * SQRT_S / mass
    size2 = (space**2).sum(-1)

    # Shrink the momenta until the energies, with masses, add up again.
    mass2 = np.square(masses[2:])
    scale = np.ones((len(random), 1))
    for _ in range(_NEWTON_STEPS):
        energies = np.sqrt(mass2 + scale**2 * size2)
        slope = (scale * size2 / energies).sum(1, keepdims=True)
        scale -= (energies.sum(1, keepdims=True) - SQRT_S) / slope

    momenta = np.zeros((len(random), len(masses), 4))
    momenta[:, 2:, 0] = np.sqrt(mass2 + scale**2 * size2)
    momenta[:, 2:, 1:] = space * scale[..., None]
    first = (SQRT_S**2 + masses[0] ** 2 - masses[1] ** 2) / (2 * SQRT_S)
    momenta[:, :2, 0] = first, SQRT_S - first
    momenta[:, :2, 3] = np.sqrt(first**2 - masses[0] ** 2) * np.array([1, -1])
    return momenta


def random_events(masses: Sequence[float], events: int, seed: int) -> NDArray[np.float64]:
    return rambo(1 - np.random.default_rng(seed).random((events, len(masses) - 2, 4)), masses)
