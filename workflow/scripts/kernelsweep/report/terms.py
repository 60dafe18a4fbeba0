"""Plain words for the names that our own suites and settings have."""

import functools
import re

METRICS = {
    "me": "matrix elements",
    "me_setup": "set-up of matrix elements",
    "densities": "parton densities",
    "scales": "the scale update",
    "gpu_context": "start of the GPU",
    "gflops": "GFLOP/s",
    "overhead": "waiting at barriers",
    "passes": "passes over memory",
    "share_of_copy": "bandwidth as a share of a copy's",
    "share_of_roof": "share of the machine's limit",
}
OF_ANY_PROGRAM = {"wall": "wall time", "cpu_time": "CPU time", "peak_memory": "peak memory"}
BACKENDS = {
    "none": "scalar code",
    "sse4": "SSE4",
    "avx2": "AVX2",
    "512y": "256-bit AVX-512",
    "512z": "AVX-512",
    "native": "the widest SIMD",
}
GLOSSARY = {
    "cell": "One value for each setting that varies.",
    "group": "The cells that are compared. The first is the baseline.",
    "round": "One run of each cell of a group, in a shuffled order.",
    "ratio": "A multiple of the baseline's speed, or of its value if that is no speed. Brackets hold its interval.",
    "verdict": "Faster or slower if the interval excludes 1, and equivalent if it lies within the margin.",
    "unpaired": "The runs did not take turns, as in imported logs. Their ratio gets no interval and no verdict.",
    "gate": "It fails if a measured cell fails, or a verdict is one that the campaign forbids.",
}


@functools.cache
def _settings() -> re.Pattern[str]:
    from kernelsweep.campaign.schema import setting_names  # which loads every suite

    names = "|".join(sorted(setting_names()))
    return re.compile(rf"`((?:{names})(?:: [^`]{{1,40}})?|kernelsweep \w+)`")


def plain(text: str) -> str:
    """Messages put backticks around a setting. Those of a user's own text stay."""
    return _settings().sub(r'"\1"', text) if "`" in text else text
