"""What a variant returns and leaves in its arguments, and whether that is the baseline's."""

import contextlib
import dataclasses
import pickle
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from kernelsweep.backends import transfer
from kernelsweep.model.failure import WrongAnswer

# By its place, such as "the result[0]": an array, or what else can be compared for equality.
Answer = dict[str, Any]
# By the bytes of a float: room for another order of a long sum, and far below any real mistake.
TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-9}
_MOST_DEPTH = 12
_MOST_FIELDS = 100  # of a tuple whose numbers are each judged by their own size


class Tolerance(NamedTuple):
    """A number may be off by the sum of the two."""

    relative: float | None = None  # by default, it follows from the dtype
    absolute: float = 0


def flattened(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Copies of the arrays, numbers and texts within a value."""
    if transfer.is_on_gpu(value):
        yield name, transfer.as_cupy(value).get()
    elif value is None or isinstance(value, str | bytes | range):
        yield name, value
    elif isinstance(value, set | frozenset):
        yield name, frozenset(value)
    elif not (parts := _labelled_parts(value)) and (array := _as_array(value)) is not None:
        yield name, array
    elif depth < _MOST_DEPTH and (parts := parts or _parts(value)):
        for key, part in parts:
            yield from flattened(f"{name}{key}", part, depth + 1)
    else:  # a pointer or a function cannot be pickled, and holds no answer
        with contextlib.suppress(Exception):
            yield name, pickle.dumps(value)


def _labelled_parts(value: Any) -> list[tuple[str, Any]]:
    """Of what numpy would take for one plain array, and so lose a part of."""
    if (pandas := sys.modules.get("pandas")) and isinstance(
        value, pandas.DataFrame | pandas.Series
    ):
        is_numbered = value.index.equals(pandas.RangeIndex(len(value)))
        index = [] if is_numbered else [(".index", value.index.to_numpy())]
        if value.ndim == 1:
            return [*index, ("", value.to_numpy())]
        return index + [(f"[{key!r}]", value[[key]].to_numpy().squeeze()) for key in value]
    if (masked := sys.modules.get("numpy.ma")) and masked.isMaskedArray(value):
        return [(".mask", masked.getmaskarray(value)), ("", value.filled(0))]
    if isinstance(value, np.ndarray | np.void):
        return [(f"[{field!r}]", value[field]) for field in value.dtype.names or ()]
    is_short = isinstance(value, list | tuple) and len(value) <= _MOST_FIELDS
    is_record = is_short and (isinstance(value, tuple) or len(set(map(type, value))) > 1)
    return _parts(value) if is_record else []


def _as_array(value: Any) -> np.ndarray | None:
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        return value.astype(str) if all(isinstance(x, str) for x in value.flat) else None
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
        items = np.atleast_1d(value) if isinstance(value, np.ndarray) else value
        return [(f"[{index}]", part) for index, part in enumerate(items)]
    slots = getattr(type(value), "__slots__", ())
    names = [*getattr(value, "__dict__", ()), *([slots] if isinstance(slots, str) else slots)]
    is_record = dataclasses.is_dataclass(value) or not callable(value)
    return [(f".{name}", getattr(value, name, None)) for name in names if is_record]


def _split_like(answer: Answer, other: Answer) -> Answer:
    """So that an array can stand for a tuple of its rows."""
    split: Answer = {}
    for name, value in answer.items():
        if f"{name}[0]" in other and name not in other and np.ndim(value):
            split |= {f"{name}[{index}]": np.asarray(row) for index, row in enumerate(value)}
        else:
            split[name] = value
    return split


def is_same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        x, y = (np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in (a, b))
        return (a.shape, a.dtype) == (b.shape, b.dtype) and np.array_equal(x, y)
    return type(a) is type(b) and a == b


def float_bytes(answer: Answer) -> int:
    """Of its least precise floats, or of a double if it has none."""
    arrays = (a for a in answer.values() if isinstance(a, np.ndarray) and a.dtype.kind in "fc")
    return min((min(8, array.real.dtype.itemsize) for array in arrays), default=8)


def _is_off(found: np.ndarray, expected: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    if tolerance == Tolerance() or {found.dtype.kind, expected.dtype.kind} - set("biufc"):
        return found != expected
    kind = np.result_type(found, expected, float)
    found, expected = found.astype(kind), expected.astype(kind)
    # A value near zero is often a difference of typical ones, and has their rounding errors.
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    typical = np.median(sizes) if sizes.size else 0
    relative, absolute = tolerance.relative or 0, tolerance.absolute
    return ~np.isclose(found, expected, relative, relative * typical + absolute, equal_nan=True)


def _difference(found: Any, expected: Any, tolerance: Tolerance, usual: float) -> str | None:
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
    if tolerance.relative is None and expected.dtype.kind in "fc":
        tolerance = tolerance._replace(relative=usual)
    if not (is_off := _is_off(found, expected, tolerance)).any():
        return None
    first = tuple(map(int, np.argwhere(is_off)[0])) if found.ndim else ()
    index = f"[{', '.join(map(str, first))}]" * bool(first)
    many = f"; {is_off.sum():,} of {found.size:,} values differ" * (found.size > 1)
    allowed = ""
    if tolerance.relative is not None:
        allowed = " (`tolerance` is {:g}, and `absolute_tolerance` {:g})".format(*tolerance)
    return f"{index} is {found[first]}, not {expected[first]}{many}{allowed}"


def require_equal(found: Answer, expected: Answer, tolerance: Tolerance, whose: str) -> None:
    """Without a tolerance, whole numbers must be equal, and floats as near as the baseline's dtype allows."""
    usual = TOLERANCES[float_bytes(expected)]
    found, expected = _split_like(found, expected), _split_like(expected, found)
    for name in dict.fromkeys([*expected, *found]):
        if name not in found or name not in expected:
            if name.startswith("the result"):  # a variant need not take every argument
                raise WrongAnswer(
                    f"against {whose}, {name} is {'extra' if name in found else 'missing'}"
                )
        elif difference := _difference(found[name], expected[name], tolerance, usual):
            raise WrongAnswer(f"against {whose}, {name}{difference}")
