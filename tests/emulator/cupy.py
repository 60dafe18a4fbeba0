"""Stands in for CuPy in tests: runs the source beside a cubin on the CPU, through cuda.h."""

import copy
import ctypes
import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np

GUARD = 256  # bytes on each side of an array, which no kernel may change


class ndarray:
    def __init__(self, shape, dtype):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        self._block = np.full(size + 2 * GUARD, 0xFF, np.uint8)
        self._data = self._block[GUARD : GUARD + size].view(dtype).reshape(shape)
        self.size = self._data.size

    def __len__(self):
        return len(self._data)

    def __getitem__(self, part):
        view = copy.copy(self)
        view._data = self._data[part]
        view.size = view._data.size
        return view

    def set(self, array):
        assert (array.shape, array.dtype) == (self._data.shape, self._data.dtype)
        self._data[...] = array

    def get(self, out=None):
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
    result = ndarray(array.shape, array.dtype)
    result.set(array)
    return result


def copyto(destination, source):
    destination.set(source.get())


class RawModule:
    def __init__(self, *, path):
        cubin = Path(path).read_bytes()
        assert cubin.startswith(b"\x7fELF")
        source, library = Path(path).with_suffix(".cu"), Path(path).with_suffix(".emulated.so")
        self._names = {name.decode() for name in re.findall(rb"\0\.nv\.info\.([a-z]\w+)", cubin)}
        if not library.exists():
            header = Path(__file__).with_name("cuda.h")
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
            assert all(isinstance(argument, ndarray | np.generic) for argument in arguments)
            values = [
                np.array(np.uint64(a._data.ctypes.data) if isinstance(a, ndarray) else a)
                for a in arguments
            ]
            addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
            sizes = (ctypes.c_size_t * len(values))(*(value.nbytes for value in values))
            error = launcher(
                *grid,
                *block,
                len(values),
                addresses,
                sizes,
                ctypes.c_void_p(shared._data.ctypes.data),
            )
            assert not error, error.decode()
            for argument in (*arguments, shared):
                if isinstance(argument, ndarray):
                    argument._check_guards()

        launch.max_dynamic_shared_size_bytes = 48 * 1024
        return launch


cuda = SimpleNamespace(
    Device=lambda: SimpleNamespace(
        synchronize=lambda: None, attributes={"MultiProcessorCount": 1}, mem_info=(2**26, 2**30)
    ),
    alloc_pinned_memory=bytearray,
)
