"""Build the loops that reach a CPU's limits."""

from llvmlite import ir

from kernelsweep.backends.compile_cpu import compile_object
from kernelsweep.backends.ir import I64, POINTER, constant, define, element_at, loop, vector_type
from kernelsweep.kernels.roof import CHAINS
from kernelsweep.model.build import Artefact
from kernelsweep.model.machine import Target


def _define_peak(module: ir.Module, name: str, kind: ir.Type) -> None:
    """(CHAINS + 1 vectors, steps)"""
    function, b = define(module, name, [POINTER, I64])
    memory, steps = function.args
    factor, *places = (element_at(b, memory, kind, I64(i)) for i in range(CHAINS + 1))
    factor, chains = b.load(factor, typ=kind, align=4), [b.alloca(kind) for _ in places]
    for place, chain in zip(places, chains, strict=True):
        b.store(b.load(place, typ=kind, align=4), chain)
    with loop(b, steps, I64(1)):
        for chain in chains:
            product = b.fmul(b.load(chain, typ=kind), factor, flags=["contract"])
            b.store(b.fadd(product, factor, flags=["contract"]), chain)
    for place, chain in zip(places, chains, strict=True):
        b.store(b.load(chain, typ=kind), place, align=4)
    b.ret_void()


def _define_update(module: ir.Module, kind: ir.Type) -> None:
    """(vectors, count). In place, so that no line is read only to be overwritten."""
    function, b = define(module, "update", [POINTER, I64])
    with loop(b, function.args[1], I64(1)) as index:
        place = element_at(b, function.args[0], kind, index)
        b.store(b.fadd(b.load(place, typ=kind, align=8), constant(kind, 1)), place, align=8)
    b.ret_void()


def build(target: Target) -> Artefact:
    module = ir.Module()
    for size, element in ((4, ir.FloatType()), (8, ir.DoubleType())):
        _define_peak(module, f"peak{size}", vector_type(element, target.lanes(8 * size)))
    _define_update(module, vector_type(ir.DoubleType(), 8))
    artefact = compile_object([str(module)], ["peak4", "peak8", "update"], target)
    return artefact.with_facts(lanes4=target.lanes(32), lanes8=target.lanes(64))
