"""The axes that change the generated code."""

from dataclasses import dataclass

from kernelsweep.model.build import AUTO

PRECISIONS = ("double", "single", "mixed")


@dataclass(frozen=True)
class CodeOptions:
    process: str
    precision: str = "double"
    order: str = "numbered"
    inline: str = AUTO  # which on a CPU is "false"
    parameters: str = "runtime"
    block: int | str = AUTO  # threads, on a GPU
    massive_b: bool = False

    @property
    def stored_bits(self) -> int:
        return 32 if self.precision == "single" else 64

    def bits_of(self, routine: str) -> int:
        """The precision that a routine of this name computes in."""
        if routine in ("denominator", "check"):
            return 64  # in single, E^2 - p^2 of two nearly parallel particles has no digits left
        return 32 if self.precision == "mixed" and routine == "colour" else self.stored_bits
