"""What a variant returns and leaves in its arguments, and whether that is the baseline's."""

import contextlib
import dataclasses
import pickle
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kernelsweep.backends import transfer
from kernelsweep.model.failure import WrongAnswer

# By its place, such as "the result[0]": an array, or what else can be compared for equality.
Answer = dict[str, Any]
# By the bytes of a float: room for another order of a long sum, and far below any real mistake.
TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-9}
_MOST_DEPTH = 12


def flattened(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Copies of the arrays, numbers and texts within a value."""
    if transfer.is_on_gpu(value):
        yield name, transfer.as_cupy(value).get()
    elif value is None or isinstance(value, str | bytes | range):
        yield name, value
    elif isinstance(value, set | frozenset):
        yield name, frozenset(value)
    elif (numbers := _as_numbers(value)) is not None:
        yield name, numbers
    elif depth < _MOST_DEPTH and (parts := _parts(value)):
        for key, part in parts:
            yield from flattened(f"{name}{key}", part, depth + 1)
    else:  # a pointer or a function cannot be pickled, and holds no answer
        with contextlib.suppress(Exception):
            yield name, pickle.dumps(value)


def _as_numbers(value: Any) -> np.ndarray | None:
    if isinstance(value, list | tuple) and not all(
        isinstance(x, int | float | complex | np.number) for x in value
    ):
        return None
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if (array := np.array(value)).dtype.kind != "O":
            return array
    return None


def _parts(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return [(f"[{key!r}]", part) for key, part in value.items()]
    if isinstance(value, list | tuple | np.ndarray):
        return [
            (f"[{index}]", part)
            for index, part in enumerate(
                np.atleast_1d(value) if isinstance(value, np.ndarray) else value
            )
        ]
    is_record = dataclasses.is_dataclass(value) or (
        hasattr(value, "__dict__") and not callable(value)
    )
    return [(f".{key}", part) for key, part in getattr(value, "__dict__", {}).items()] * is_record


def is_same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        x, y = (np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in (a, b))
        return (a.shape, a.dtype) == (b.shape, b.dtype) and np.array_equal(x, y)
    return type(a) is type(b) and a == b


def float_bytes(answer: Answer) -> int | None:
    """Of its least precise floats."""
    arrays = (a for a in answer.values() if isinstance(a, np.ndarray) and a.dtype.kind in "fc")
    return min((min(8, array.real.dtype.itemsize) for array in arrays), default=None)


def _is_off(found: np.ndarray, expected: np.ndarray, tolerance: float | None) -> np.ndarray:
    if tolerance is None or {found.dtype.kind, expected.dtype.kind} - set("biufc"):
        return found != expected
    kind = np.result_type(found, expected, float)
    found, expected = found.astype(kind), expected.astype(kind)
    # A value near zero is often a difference of typical ones, and has their rounding errors.
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    typical = np.median(sizes) if sizes.size else 0
    return ~np.isclose(found, expected, tolerance, tolerance * typical, equal_nan=True)


def _difference(found: Any, expected: Any, tolerance: float | None, usual: float) -> str | None:
    if is_same(found, expected):
        return None
    if not (isinstance(found, np.ndarray) and isinstance(expected, np.ndarray)):
        shown = (
            "an array" if isinstance(v, np.ndarray) and v.ndim else f"{v!r:.60}"
            for v in (found, expected)
        )
        return " is {}, not {}".format(*shown)
    if found.size == expected.size == 1:
        found = found.reshape(expected.shape)
    if found.shape != expected.shape:
        return f" has the shape {found.shape}, not {expected.shape}"
    if tolerance is None and {found.dtype.kind, expected.dtype.kind} & set("fc"):
        tolerance = usual
    if not (is_off := _is_off(found, expected, tolerance)).any():
        return None
    first = tuple(map(int, np.argwhere(is_off)[0])) if found.ndim else ()
    index = f"[{', '.join(map(str, first))}]" * bool(first)
    many = f"; {is_off.sum():,} of {found.size:,} values differ" * (found.size > 1)
    allowed = f" (`tolerance` is {tolerance:g})" if tolerance is not None else ""
    return f"{index} is {found[first]}, not {expected[first]}{many}{allowed}"


def require_equal(found: Answer, expected: Answer, tolerance: float | None, whose: str) -> None:
    """Without a tolerance, whole numbers must be equal, and floats as near as the baseline's dtype allows."""
    usual = TOLERANCES[float_bytes(expected) or 8]
    for name in dict.fromkeys([*expected, *found]):
        if name not in found or name not in expected:
            if name.startswith("the result"):  # a variant need not take every argument
                raise WrongAnswer(
                    f"against {whose}, {name} is {'extra' if name in found else 'missing'}"
                )
        elif difference := _difference(found[name], expected[name], tolerance, usual):
            raise WrongAnswer(f"against {whose}, {name}{difference}")
