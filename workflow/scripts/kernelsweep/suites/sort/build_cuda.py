"""Build a bitonic sort for a GPU."""

from pathlib import Path

from kernelsweep.backends.artefact import Artefact
from kernelsweep.backends.compile_cuda import compile_cubin
from kernelsweep.backends.targets import Target

SOURCE = Path(__file__).with_name("bitonic.cu")
BLOCK = 512


def build(target: Target, variant: str) -> Artefact:
    header = (
        f"typedef int key;\n#define VARIANT {variant.removeprefix('v')}\n#define BLOCK {BLOCK}\n"
    )
    artefact = compile_cubin(header + SOURCE.read_text(), target)
    artefact.facts["block"] = BLOCK
    return artefact
