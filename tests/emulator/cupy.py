"""Stands in for CuPy in tests: runs the source beside a cubin on the CPU, through cuda.h."""

import contextlib
import copy
import ctypes
import os
import re
import subprocess
import threading
import time
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np

GUARD = 256  # bytes on each side of an array, which no kernel may change
_one_launch_at_a_time = threading.Lock()


class Device(contextlib.nullcontext):
    id, mem_info = 0, (2**26, 2**30)
    attributes = {"MultiProcessorCount": 1, "L2CacheSize": 2**10}

    def synchronize(self):
        pass


class Stream(contextlib.nullcontext):
    def __init__(self, non_blocking=False):
        super().__init__()

    def synchronize(self):
        pass


class Event:
    """Its times only let the trials of launch shapes end. They say nothing of a GPU."""

    def __init__(self, disable_timing=False):
        pass

    def record(self):
        self.time = time.perf_counter()

    def synchronize(self):
        pass


class ndarray:
    """Like the real one, it is no array to numpy."""

    device = Device()

    def __init__(self, shape, dtype):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        self._block = np.full(size + 2 * GUARD, 0xFF, np.uint8)
        self._data = self._block[GUARD : GUARD + size].view(dtype).reshape(shape)

    def __getattr__(self, name):
        if name not in ("shape", "size", "ndim", "dtype", "flags", "nbytes", "itemsize", "item"):
            raise AttributeError(name)
        return getattr(self._data, name)

    def __array__(self, *arguments, **more):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    # The stand-ins for both protocols hand over the array itself.
    def __dlpack__(self):
        return self

    __cuda_array_interface__ = property(__dlpack__)

    def __dlpack_device__(self):
        return 2, 0

    def __len__(self):
        return len(self._data)

    def _viewing(self, data):
        view = copy.copy(self)
        view._data = data
        return view

    def __getitem__(self, part):
        return self._viewing(np.asarray(self._data[part]))

    def __setitem__(self, part, other):
        self._data[part] = other._data

    @property
    def data(self):
        address = self._data.ctypes.data
        return SimpleNamespace(memset_async=lambda byte, size: ctypes.memset(address, byte, size))

    def view(self, dtype):
        return self._viewing(self._data.view(dtype))

    def astype(self, dtype):
        return asarray(self._data.astype(dtype))

    def copy(self):
        return asarray(self._data)

    def set(self, array):
        assert (array.shape, array.dtype) == (self._data.shape, self._data.dtype)
        self._data[...] = array

    def get(self, out=None, blocking=True):
        out = np.empty_like(self._data) if out is None else out
        assert (out.shape, out.dtype) == (self._data.shape, self._data.dtype)
        out[...] = self._data
        return out

    def sort(self):
        self._data.sort(kind="stable")

    def _check_guards(self):
        intact = (self._block[:GUARD] == 0xFF).all() and (self._block[-GUARD:] == 0xFF).all()
        assert intact, "a kernel wrote out of bounds"


empty = ndarray


def asarray(array):
    if isinstance(array, ndarray):
        return array
    if hasattr(array, "__cuda_array_interface__"):
        return array.__cuda_array_interface__
    result = ndarray(array.shape, array.dtype)
    result.set(array)
    return result


def from_dlpack(array):
    return array.__dlpack__()


def ascontiguousarray(array, dtype=None):
    data = np.ascontiguousarray(array._data, dtype)
    return array if data is array._data else asarray(data)


def copyto(destination, source):
    destination.set(source.get())


def tile(array, repeats):
    return asarray(np.tile(array._data, repeats))


def sort(array):
    return asarray(np.sort(array._data))


def array_equal(a, b):
    return np.array_equal(a._data, b._data)


class RawModule:
    def __init__(self, *, path):
        cubin = Path(path).read_bytes()
        assert cubin.startswith(b"\x7fELF")
        source, header = Path(path).with_suffix(".cu"), Path(__file__).with_name("cuda.h")
        library = source.with_suffix(f".{zlib.crc32(header.read_bytes())}.so")
        self._names = {name.decode() for name in re.findall(rb"\0\.nv\.info\.([a-z]\w+)", cubin)}
        if not library.exists():
            text = f'#include "{header}"\n{source.read_text()}\n'
            text += "".join(f"LAUNCHER({name})\n" for name in self._names)
            flags = [
                "-std=c++17",
                "-O0" if len(text) > 50_000 else "-O1",
                "-shared",
                "-fPIC",
                "-fno-gnu-unique",
                "-x",
                "c++",
                "-",
            ]
            partial = library.with_suffix(
                f".{os.getpid()}"
            )  # tests in other processes share the folder
            subprocess.run(["g++", *flags, "-o", partial], input=text, text=True, check=True)
            partial.rename(library)
        self._library = ctypes.CDLL(str(library))

    def get_function(self, name):
        assert name in self._names, f"the cubin has no kernel {name}"
        launcher = getattr(self._library, f"launch_{name}")
        launcher.restype = ctypes.c_char_p

        def launch(grid, block, arguments, shared_mem=0):
            assert shared_mem <= launch.max_dynamic_shared_size_bytes
            shared = ndarray(shared_mem, np.uint8)
            # CuPy passes a numpy array of one element by value.
            assert all(isinstance(a, ndarray) or a.size == 1 for a in arguments)
            assert all(a.flags.c_contiguous for a in arguments)
            values = [
                np.array(np.uint64(a._data.ctypes.data) if isinstance(a, ndarray) else a)
                for a in arguments
            ]
            addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
            sizes = (ctypes.c_size_t * len(values))(*(value.nbytes for value in values))
            with _one_launch_at_a_time:
                memory = ctypes.c_void_p(shared._data.ctypes.data)
                error = launcher(*grid, *block, len(values), addresses, sizes, memory)
            assert not error, error.decode()
            for argument in (*arguments, shared):
                if isinstance(argument, ndarray):
                    argument._check_guards()

        launch.max_dynamic_shared_size_bytes = 48 * 1024
        launch.kernel = SimpleNamespace(ptr=0)
        return launch


cuda = SimpleNamespace(
    Device=Device,
    Event=Event,
    Stream=Stream,
    get_current_stream=Stream,
    get_elapsed_time=lambda start, end: 1000 * (end.time - start.time),
    alloc_pinned_memory=bytearray,
    driver=SimpleNamespace(occupancyMaxActiveBlocksPerMultiprocessor=lambda *_: 2),
)
