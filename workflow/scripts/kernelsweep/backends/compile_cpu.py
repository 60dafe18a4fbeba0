"""LLVM IR, written by hand or by numba, to an object file for one instruction set."""

import hashlib
from collections.abc import Sequence

import llvmlite.binding as llvm

from kernelsweep.backends.instructions import instruction_mix
from kernelsweep.backends.load_cpu import OBJECT
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target

LISTING = "kernel.s"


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
