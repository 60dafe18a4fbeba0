"""Build the matrix element and its phase space for a GPU, in a few launch shapes."""

import functools
import io
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kernelsweep.backends.artefact import save_build
from kernelsweep.backends.compile_cuda import compile_cubin
from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.backends.shapes import in_one_build
from kernelsweep.backends.targets import target_for
from kernelsweep.kernels.me import check, trial_cuda
from kernelsweep.kernels.me.codegen import cuda_source, emit_cpu, warps
from kernelsweep.kernels.me.codegen.options import CodeOptions
from kernelsweep.kernels.me.codegen.schedule import (
    call_graph,
    generate,
    levels_of,
    require_inlinable,
)
from kernelsweep.kernels.me.kernel_cpu import CpuKernel
from kernelsweep.kernels.me.kernel_cuda import TABLE
from kernelsweep.kernels.me.physics.process import parse_process
from kernelsweep.kernels.me.reference import reference_file
from kernelsweep.model.build import AUTO, Artefact
from kernelsweep.model.machine import Target
from kernelsweep.wording import count

MOST_INLINED_FLOPS = 50_000  # about a minute to compile
WORTH_INLINING_FLOPS = 6000  # beyond, an event's currents spill far more than its registers hold
# More would load less, but make more code, and the kernel waits for instructions above all.
TILED_LEGS = 1
THREADS = 512  # on a multiprocessor, which leaves each 128 registers
RESERVED_BYTES = 1024  # of shared memory, for each block


class _Shape(NamedTuple):
    helicities: int  # in a batch
    events: int  # in a block
    blocks: int  # on a multiprocessor
    is_shared: bool  # or else the workspace lies in global memory


_IN_GLOBAL_MEMORY = (_Shape(32, 8, 1, False), _Shape(16, 8, 2, False))


class _Builder:
    def __init__(self, target: Target, options: CodeOptions) -> None:
        self._target, self._options, self._graph = target, options, call_graph(options, TILED_LEGS)
        calls = [call.routine for level in levels_of(self._graph, 1) for call in level]
        self._routines = list(dict.fromkeys(filter(None, calls)))
        self.flops = sum(routine.flops for routine in calls if routine)
        # Most shapes differ only in their tables.
        self._compiled = functools.cache(functools.partial(compile_cubin, target=target))
        self._workspace = functools.cache(self._lay_out)

    def _lay_out(self, helicities: int, events: int) -> warps.WorkspacePlan:
        return warps.lay_out(levels_of(self._graph, helicities), events, self._options.stored_bits)

    def _threads(self, usual: int) -> int:
        return usual if self._options.block == AUTO else int(self._options.block)

    def _in_shared_memory(self, blocks: int) -> _Shape | None:
        """The shape that fits and has the most calls at once."""
        room = (self._target.shared_bytes + RESERVED_BYTES) // blocks - RESERVED_BYTES
        every = sum(map(bool, self._graph.squares)) << TILED_LEGS
        sizes = {(min(h, every), events) for h in (16, 32, 64) for events in (1, 2, 4, 8)}
        for helicities, events in sorted(sizes, key=lambda s: (-s[0] * s[1], -s[1])):
            may_fit = 0.9 * events * self._workspace(helicities, 1).bytes <= room
            if may_fit and self._workspace(helicities, events).bytes <= room:
                return _Shape(helicities, events, blocks, True)
        return None

    def shapes(self) -> list[_Shape]:
        shared = list(filter(None, map(self._in_shared_memory, (1, 2, 3))))
        return shared if len(shared) > 1 else [*shared, *_IN_GLOBAL_MEMORY]

    def table_driven(self, shape: _Shape) -> tuple[str, Artefact]:
        workspace = self._workspace(shape.helicities, shape.events)
        threads = self._threads(THREADS // shape.blocks // warps.WARP * warps.WARP)
        table = warps.table(workspace, self._routines, threads // warps.WARP)
        kind = (table.dtype, max(THREADS, threads), shape.is_shared)
        code = self._compiled(cuda_source.table_driven(self._options, self._routines, *kind))
        memory = "shared" if shape.is_shared else "global"
        name = f"{shape.helicities} helicities, {count(shape.events, 'event')}, {threads} threads, {memory}"
        return name, replace(code, files={**code.files, TABLE: table.tobytes()}).with_facts(
            flops_per_event=self.flops,
            bytes_per_event=workspace.bytes // shape.events,
            block=threads,
            shared_bytes=workspace.bytes * shape.is_shared,
            scratch_bytes_per_block=workspace.bytes * (not shape.is_shared),
            launch={
                "events": shape.events,
                "steps": len(workspace.steps),
                "chunks": table.shape[1],
                "rows": workspace.rows,
                "result": workspace.entry(self._graph.result),
            },
        )

    def inlined(self) -> tuple[str, Artefact]:
        program, threads = generate(call_graph(self._options, 0), 1), self._threads(128)
        require_inlinable(program, self._options, MOST_INLINED_FLOPS)
        code = self._compiled(cuda_source.inlined(self._options, program, max(256, threads)))
        return f"inline, {threads} threads", replace(
            code, files={**code.files, TABLE: b""}
        ).with_facts(
            flops_per_event=program.flops,
            bytes_per_event=code.facts["stack_bytes"],
            block=threads,
            scratch_bytes_per_block=0,
            launch={"events": threads, "steps": 0, "chunks": 0, "rows": 0, "result": 0},
        )


def _known(options: CodeOptions) -> bytes:
    """What each shape must compute. A build for a massive b takes a mass of 0 too."""
    process, scalar = parse_process(options.process), None
    with tempfile.TemporaryDirectory() as folder:
        if not reference_file(process):
            target = target_for("none", probe_hardware(None))
            save_build(emit_cpu.build(target, process=options.process), Path(folder))
            scalar = CpuKernel(Path(folder))
        known, file = check.known_points(process, scalar), io.BytesIO()
    np.savez(
        file,
        momenta=known.momenta,
        expected=known.values,
        tolerance=check.TOLERANCES[options.precision] * known.leeway,
    )
    return file.getvalue()


def build(target: Target, **axes: Any) -> Artefact:
    options = CodeOptions(**axes)
    builder, inline = _Builder(target, options), options.inline
    shapes = dict(map(builder.table_driven, builder.shapes() if inline != "true" else ()))
    if inline == "true" or (inline == AUTO and builder.flops <= WORTH_INLINING_FLOPS):
        shapes |= [builder.inlined()]
    whole = in_one_build(shapes, trial_cuda.__name__)
    if len(shapes) == 1:
        return whole
    return replace(whole, files={**whole.files, trial_cuda.KNOWN: _known(options)})
