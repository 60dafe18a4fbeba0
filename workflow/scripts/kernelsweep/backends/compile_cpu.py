"""LLVM IR, written by hand or by numba, to an object file for one instruction set."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

import llvmlite.binding as llvm

from kernelsweep.backends.load_cpu import OBJECT
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

LISTING = "kernel.s"
_INSTRUCTION = re.compile(r"^\t([a-z]\S*)\t?(.*)", re.MULTILINE)
# Packed x86 instructions that compute. Scalar code also uses xmm registers, and moves
# and masks whole ones.
_PACKED = re.compile(r"v?(p(?!ush|op|refetch|ause|xor)\w+|(?!mov|unpck|and|x?or)\w+p[sd])$")
_NEON = re.compile(r"\bv\d+\.(2d|4s)")


def instruction_mix(listing: str) -> dict[str, int]:
    """Static counts: all instructions, those on vectors of each width, and fused multiply-adds."""
    mix = Counter({"instructions": 0, "vector128": 0, "vector256": 0, "vector512": 0, "fma": 0})
    for mnemonic, operands in _INSTRUCTION.findall(listing):
        mix["instructions"] += 1
        mix["fma"] += bool(re.match(r"v?fn?m(add|sub|la|ls)", mnemonic))
        if "%zmm" in operands:
            mix["vector512"] += 1
        elif "%ymm" in operands:
            mix["vector256"] += 1
        elif ("%xmm" in operands and _PACKED.match(mnemonic)) or _NEON.search(operands):
            mix["vector128"] += 1
    return dict(mix)


def compile_object(
    sources: Sequence[str], entries: Sequence[str], target: Target, vectorise: bool = False
) -> Artefact:
    """Link the IR modules and compile them, exporting the entries alone."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=target.processor, features=target.features, opt=3, reloc="pic", codemodel="small"
    )
    module, *others = (llvm.parse_assembly(source) for source in sources)
    for part in (module, *others):
        part.triple, part.data_layout = machine.triple, str(machine.target_data)
    for other in others:
        module.link_in(other)
    module.verify()
    # Unused internal code is dropped, and numba's error paths into Python go with it.
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name not in entries:
            symbol.linkage = "internal"

    # A kernel's vectors are explicit. LLVM's own would put packed code in `none` and zmm in `512y`.
    tuning = llvm.create_pipeline_tuning_options(2)
    tuning.loop_vectorization = vectorise
    tuning.slp_vectorization = tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)

    listing = machine.emit_assembly(module.clone())
    imports = [
        symbol.name
        for symbol in (*module.functions, *module.global_variables)
        if symbol.is_declaration and not symbol.name.startswith("llvm.")
    ]
    code = machine.emit_object(module)
    return Artefact(
        {OBJECT: code, LISTING: listing.encode()},
        {
            "entries": list(entries),
            "imports": imports,
            "code_sha256": hashlib.sha256(code).hexdigest(),
            **instruction_mix(listing),
        },
    )
