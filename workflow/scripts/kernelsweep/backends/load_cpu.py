"""Link a built object file into this process. Nothing is compiled."""

import ctypes
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.placement import placed_code

OBJECT = "kernel.o"
_NAME, _METH_FASTCALL = ctypes.c_char_p(b"kernel"), 0x80


class NativeLibrary:
    def __init__(self, folder: Path) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.facts = read_facts(folder)
        linker = llvm.JITLibraryBuilder().add_object_img(
            placed_code((folder / OBJECT).read_bytes())
        )
        for name in self.facts["imports"]:
            if address := llvm.address_of_symbol(name):  # registered by numba's runtime
                linker.import_symbol(name, address)
        for name in self.facts["entries"]:
            linker.export_symbol(name)
        # The older linker maps each section by itself, and aborts if they land over 2 GB apart.
        self._jit = llvm.create_lljit_compiler(use_jit_link=True)
        self._library = linker.add_current_process().link(self._jit, "kernel")

    def function(self, name: str, *argument_types: Any) -> Any:
        """Arrays are passed as addresses, and the GIL is released during a call."""
        function: Any = ctypes.CFUNCTYPE(None, *argument_types)(self._library[name])
        function.library = self  # the code stays mapped only as long as we live
        return function

    def builtin(self, name: str) -> Any:
        """For a function from python_call.py."""
        definition = (ctypes.c_void_p * 4)(
            ctypes.cast(_NAME, ctypes.c_void_p), self._library[name], _METH_FASTCALL
        )
        signature = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
        )
        # Its `self` keeps the definition and the code alive.
        return signature(("PyCFunction_NewEx", ctypes.pythonapi))(
            definition, (self, definition), None
        )
