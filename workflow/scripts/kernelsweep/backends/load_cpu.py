"""Link a built object file into this process. Nothing is compiled."""

import ctypes
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import DTypeLike, NDArray

from kernelsweep.backends.artefact import read_facts

OBJECT = "kernel.o"
CACHE_LINE_BYTES = 64


class NativeFunction:
    """The entry point of a build. Arrays are passed as addresses, and the GIL is released."""

    def __init__(self, folder: Path, *argument_types: Any) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.facts = read_facts(folder)
        entry = self.facts["entry"]
        linker = llvm.JITLibraryBuilder().add_object_img((folder / OBJECT).read_bytes())
        for name in self.facts["imports"]:
            if address := llvm.address_of_symbol(name):  # registered by numba's runtime
                linker.import_symbol(name, address)
        # The code stays mapped only as long as these two live.
        self._jit = llvm.create_lljit_compiler()
        self._library = linker.add_current_process().export_symbol(entry).link(self._jit, entry)
        self.call = ctypes.CFUNCTYPE(None, *argument_types)(self._library[entry])


def aligned_empty(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, as whole-vector loads and stores need."""
    size = count * np.dtype(dtype).itemsize
    block = np.empty(size + CACHE_LINE_BYTES, np.uint8)
    start = -block.ctypes.data % CACHE_LINE_BYTES
    return block[start : start + size].view(dtype)
