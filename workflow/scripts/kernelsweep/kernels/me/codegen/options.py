"""The axes that change the generated code."""

from dataclasses import dataclass

from kernelsweep.kernels.me.algebra import Routine

PRECISIONS = ("double", "single", "mixed")


@dataclass(frozen=True)
class CodeOptions:
    process: str
    precision: str = "double"
    order: str = "numbered"
    inline: str = "false"
    parameters: str = "runtime"
    block: int = 128  # threads, on a GPU

    @property
    def stored_bits(self) -> int:
        return 32 if self.precision == "single" else 64

    def bits_of(self, routine: Routine) -> int:
        """The precision that a routine computes in."""
        if routine.name == "denominator":
            return 64  # in single, E^2 - p^2 of two nearly parallel particles has no digits left
        return 32 if self.precision == "mixed" and routine.name == "colour" else self.stored_bits
