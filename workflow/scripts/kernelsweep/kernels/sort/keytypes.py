"""Every kind of key is sorted as a signed integer of its size, through a map that keeps order.

An unsigned key has its top bit flipped. A negative float has all its other bits flipped, and then
the negative NaNs, which would come first, are subtracted so that they wrap round to the end.
"""

from dataclasses import dataclass

DTYPES = ("int32", "uint32", "float32", "int64", "uint64", "float64")
DISTRIBUTIONS = ("uniform", "sorted", "reversed", "few-distinct", "skewed", "zipf")


@dataclass(frozen=True)
class KeyType:
    dtype: str

    @property
    def kind(self) -> str:
        return self.dtype[:-2]

    @property
    def bits(self) -> int:
        return int(self.dtype[-2:])

    @property
    def bytes(self) -> int:
        return self.bits // 8

    @property
    def top(self) -> int:
        """The largest signed integer."""
        return 2 ** (self.bits - 1) - 1

    @property
    def negative_nans(self) -> int:
        return 2 ** (23 if self.bits == 32 else 52) - 1

    @property
    def padding(self) -> int:
        """The bits, as a signed integer, of the key that sorts last."""
        return {"int": self.top, "uint": -1, "float": -self.negative_nans}[self.kind]
