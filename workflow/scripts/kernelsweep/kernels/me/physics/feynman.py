"""External states, vertices and propagators, as formulas on symbolic numbers.

Spinors are in the chiral basis, (left, left, right, right); a `ket` is a column and a `bar` a
row. Momenta flow into the diagram. Factors of i are paired off between vertices and propagators,
and g_s is applied at the end, so with linear polarisations a current of gluons alone is real.
"""

from collections.abc import Sequence

from kernelsweep.kernels.me.algebra import Complex, Real

Momentum = Sequence[Real]  # (E, px, py, pz)
Wave = list[Complex]


def minkowski(a: Sequence[Complex], b: Sequence[Complex]) -> Complex:
    return a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3]


# The signs with which the two currents of an amplitude are multiplied, component by component.
CLOSINGS = {"minkowski": (1, -1, -1, -1), "spinor_product": (1, 1, 1, 1)}


def _vector(components: Sequence[Real]) -> Wave:
    return [Complex.of(component) for component in components]


def polarisation(p: Momentum, state: int) -> Wave:
    """One of two real unit vectors with no time part, at right angles to p and to each other.

    The basis has no singular direction (Duff et al., JCGT 6(1), 2017).
    """
    norm = (p[1] * p[1] + p[2] * p[2] + p[3] * p[3]).sqrt().inverse()
    x, y, z = (component * norm for component in p[1:])
    sign = z.sign()
    a = -(sign + z).inverse()
    b = x * y * a
    space = (b, y * y * a + sign, -y) if state else (x * x * a * sign + 1, b * sign, -x * sign)
    return _vector([x * 0, *space])


def spinor(p: Momentum, state: int, mass: Real, antiparticle: bool) -> Wave:
    """u or v. Only sums over both states are taken, so phases and spin axes are free."""
    energy, x, y, z = p
    zero = Complex.of(x * 0)
    if not mass:
        # Divide by E + |pz|, which cannot vanish, and blend the two forms instead of branching.
        sign = z.sign()
        root = (energy + z * sign).sqrt()
        forward, backward = (sign + 1) * 0.5, (-sign + 1) * 0.5
        across = Complex(x, y) * root.inverse()
        upper = Complex.of(root * forward) + across.conjugate() * backward
        lower = Complex.of(root * backward) + across * forward
        if state:
            return [zero, zero, upper, lower]
        return [-lower.conjugate(), upper.conjugate(), zero, zero]
    norm = ((energy + mass) * 2).sqrt().inverse()
    diagonal = Complex.of(energy + mass)
    if state:
        rest, moving = [zero, diagonal], [Complex(x, -y), Complex.of(-z)]
    else:
        rest, moving = [diagonal, zero], [Complex.of(z), Complex(x, y)]
    left = [(a - b) * norm for a, b in zip(rest, moving, strict=True)]
    right = [(a + b) * norm for a, b in zip(rest, moving, strict=True)]
    return left + [-c if antiparticle else c for c in right]


def adjoint(ket: Wave) -> Wave:
    return [ket[i].conjugate() for i in (2, 3, 0, 1)]


def _light_cone(a: Wave) -> tuple[Complex, Complex, Complex, Complex]:
    return a[0] + a[3], a[0] - a[3], a[1] + a[2].times_i(), a[1] - a[2].times_i()


def slash_ket(a: Wave, ket: Wave) -> Wave:
    plus, minus, up, down = _light_cone(a)
    return [
        minus * ket[2] - down * ket[3],
        plus * ket[3] - up * ket[2],
        plus * ket[0] + down * ket[1],
        minus * ket[1] + up * ket[0],
    ]


def bar_slash(bar: Wave, a: Wave) -> Wave:
    plus, minus, up, down = _light_cone(a)
    return [
        bar[2] * plus + bar[3] * up,
        bar[3] * minus + bar[2] * down,
        bar[0] * minus - bar[1] * up,
        bar[1] * plus - bar[0] * down,
    ]


def fermion_current(bar: Wave, ket: Wave) -> Wave:
    """bar gamma^mu ket"""
    minus = (bar[0] * ket[2] + bar[3] * ket[1]).held()
    plus = (bar[1] * ket[3] + bar[2] * ket[0]).held()
    down = (bar[2] * ket[1] - bar[0] * ket[3]).held()
    up = (bar[3] * ket[0] - bar[1] * ket[2]).held()
    return [minus + plus, -down - up, (down - up).times_i(), minus - plus]


def same(wave: Wave) -> Wave:
    return wave


def _doubled(number: Complex) -> Complex:
    return Complex(number.re.doubled(), number.im.doubled())


def _along(wave: Wave, own: Momentum, other: Momentum) -> Complex:
    """wave . (2 other + own). A current of gluons alone is conserved; a top's width spoils that."""
    if not any(component.im for component in wave):
        return _doubled(minkowski(wave, _vector(other)))
    return minkowski(wave, _vector([b * 2 + a for a, b in zip(own, other, strict=True)]))


def three_gluons(a: Wave, b: Wave, k: Momentum, p: Momentum) -> Wave:
    """Colour-ordered."""
    ab, along_b, along_a = minkowski(a, b), _along(a, k, p), _along(b, p, k)
    return [a[i] * along_a - b[i] * along_b + ab * (p[i] - k[i]) for i in range(4)]


def four_gluons(a: Wave, b: Wave, c: Wave) -> Wave:
    ac, bc, ab = minkowski(a, c), minkowski(b, c), minkowski(a, b)
    twice_ac = _doubled(ac)
    return [b[i] * twice_ac - a[i] * bc - c[i] * ab for i in range(4)]


def inverse_denominator(p: Momentum, mass: Real, width: Real) -> Complex:
    """1 / (p^2 - m^2 + i m width)"""
    off_shell = (minkowski(_vector(p), _vector(p)).re - mass * mass).held()
    if not width:
        return Complex.of(off_shell.inverse())
    damping = (width * mass).held()
    return Complex(off_shell, -damping) * (off_shell * off_shell + damping * damping).inverse()


def propagate_ket(ket: Wave, p: Momentum, mass: Real, inverse: Complex) -> Wave:
    slashed = slash_ket(_vector(p), ket)
    return [-(s + k * mass) * inverse for s, k in zip(slashed, ket, strict=True)]


def propagate_bar(bar: Wave, p: Momentum, mass: Real, inverse: Complex) -> Wave:
    slashed = bar_slash(bar, _vector(p))
    return [(s - b * mass) * inverse for s, b in zip(slashed, bar, strict=True)]


def _chiral_halves(spinor: Wave) -> tuple[Wave, Wave]:
    return spinor[:2] + [c * 0 for c in spinor[2:]], [c * 0 for c in spinor[:2]] + spinor[2:]


def neutral_boson(
    bar: Wave, ket: Wave, photon: Complex, z: Complex, source: Sequence[Real], sink: Sequence[Real]
) -> Wave:
    """Photon plus Z from a lepton pair: the vector that a left-handed fermion sees, then a right.

    `photon` and `z` are inverse denominators. Couplings are to the photon, then Z left and right.
    """
    photon = (photon * (source[0] * sink[0])).held()
    left, right = (fermion_current(bar, half) for half in _chiral_halves(ket))
    return [
        from_left * (photon + z * (source[1] * coupling))
        + from_right * (photon + z * (source[2] * coupling))
        for coupling in sink[1:]
        for from_left, from_right in zip(left, right, strict=True)
    ]


def boson_ket(boson: Wave, ket: Wave) -> Wave:
    return slash_ket(boson[4:], ket)[:2] + slash_ket(boson[:4], ket)[2:]


def bar_boson(bar: Wave, boson: Wave) -> Wave:
    return bar_slash(bar, boson[:4])[:2] + bar_slash(bar, boson[4:])[2:]
