"""Les Houches event files (Alwall et al., hep-ph/0609017). Colour flows are left at zero."""

from collections.abc import Sequence

from kernelsweep.kernels.me.physics import standard_model

FOOTER = "</LesHouchesEvents>\n"
WEIGHT = "@WEIGHT@"  # which only the launcher knows, when it has merged the workers' events


def header(beams: Sequence[int], sqrt_s: float, cross_section: float, error: float) -> str:
    beam_line = f"{beams[0]} {beams[1]} {sqrt_s / 2:.10e} {sqrt_s / 2:.10e} 0 0 0 0 -4 1"
    process_line = f"{cross_section:.10e} {error:.10e} {cross_section:.10e} 1"
    return f'<LesHouchesEvents version="1.0">\n<init>\n{beam_line}\n{process_line}\n</init>\n'


def event(
    pdg_ids: Sequence[int], momenta: list[list[float]], mirrored: bool, scale: float, alpha_s: float
) -> str:
    legs = [1, 0, *range(2, len(pdg_ids))] if mirrored else range(len(pdg_ids))
    turn = -1 if mirrored else 1  # half a turn about the x axis, which keeps handedness
    lines = [
        f"<event>\n{len(pdg_ids)} 1 {WEIGHT} {scale:.8e} {standard_model.ALPHA_EW:.8e} {alpha_s:.8e}"
    ]
    for leg in legs:
        energy, x, y, z = momenta[leg]
        numbers = " ".join(
            f"{n + 0:+.14e}"
            for n in (x, turn * y, turn * z, energy, standard_model.mass(pdg_ids[leg]))
        )
        lines.append(f"{pdg_ids[leg]} {'-1 0 0' if leg < 2 else '1 1 2'} 0 0 {numbers} 0 9")
    return "\n".join(lines) + "\n</event>\n"
