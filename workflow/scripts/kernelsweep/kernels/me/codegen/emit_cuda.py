"""Build the matrix element and its phase space for a GPU, in a few launch shapes."""

import functools
import io
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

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

MOST_INLINED_FLOPS = 50_000  # about a minute to compile
WORTH_INLINING_FLOPS = 8_000
RESERVED_BYTES = 1024  # of shared memory, for each block


class Shapes:
    def __init__(self, target: Target, options: CodeOptions) -> None:
        self._target, self._options = target, options
        self._graph = functools.cache(functools.partial(call_graph, options))
        self._compiled = functools.cache(functools.partial(compile_cubin, target=target))
        self.workspace = functools.cache(self._workspace)

    def _workspace(self, tiled_legs: int, helicities: int, events: int) -> warps.Workspace:
        levels = levels_of(self._graph(tiled_legs), helicities)
        return warps.lay_out(levels, events, self._options.stored_bits)

    def inlined(self, tiled_legs: int, helicities: int, block: int, most_threads: int) -> Artefact:
        program = generate(self._graph(tiled_legs), helicities)
        require_inlinable(program, self._options, MOST_INLINED_FLOPS)
        code = self._compiled(cuda_source.inlined(self._options, program, most_threads))
        return replace(code, files={**code.files, TABLE: b""}).with_facts(
            flops_per_event=program.flops,
            bytes_per_event=code.facts["stack_bytes"],
            block=block,
            dynamic_shared_bytes=0,
            scratch_bytes_per_block=0,
            launch={"events": block, "steps": 0, "chunks": 0, "rows": 0, "result": 0},
        )

    def table_driven(
        self,
        tiled_legs: int,
        helicities: int,
        events: int,
        block: int,
        most_threads: int,
        shared: bool,
    ) -> Artefact:
        graph, workspace = self._graph(tiled_legs), self.workspace(tiled_legs, helicities, events)
        calls = [call for level in levels_of(graph, 1) for call in level]
        routines = list(dict.fromkeys(call.routine for call in calls if call.routine))
        table = warps.table(workspace, routines, block // warps.WARP)
        code = self._compiled(
            cuda_source.table_driven(self._options, routines, table.dtype, most_threads, shared)
        )
        size = workspace.rows * warps.ROW_BYTES
        return replace(code, files={**code.files, TABLE: table.tobytes()}).with_facts(
            flops_per_event=sum(call.routine.flops for call in calls if call.routine),
            bytes_per_event=size // events,
            block=block,
            shared_bytes=size * shared,
            dynamic_shared_bytes=size * shared,
            scratch_bytes_per_block=size * (not shared),
            launch={
                "events": events,
                "steps": len(workspace.steps),
                "chunks": table.shape[1],
                "rows": workspace.rows,
                "result": workspace.entry(graph.result),
            },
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


def _candidates(
    shapes: Shapes, target: Target, options: CodeOptions
) -> Iterator[tuple[str, Artefact]]:
    def threads(usual: int) -> tuple[int, int]:
        block = usual if options.block == AUTO else int(options.block)
        return block, max(512, block)

    flops = generate(shapes._graph(2), 4).flops
    if options.inline == "true" or (options.inline == AUTO and flops <= WORTH_INLINING_FLOPS):
        block, _ = threads(128)
        yield f"inline, {block} threads", shapes.inlined(2, 4, block, max(256, block))
    if options.inline == "true":
        return
    found = False
    for blocks in (1, 2, 4):
        room = (target.shared_bytes + RESERVED_BYTES) // blocks - RESERVED_BYTES
        fitting = []
        for helicities in (256, 32, 16, 8):
            size = shapes.workspace(2, helicities, 1).rows * warps.ROW_BYTES
            events = 8
            while events and (
                events * size > 1.1 * room
                or shapes.workspace(2, helicities, events).rows * warps.ROW_BYTES > room
            ):
                events //= 2
            if events:
                fitting.append((events * min(helicities, 64), helicities, events))
        if fitting:
            found = True
            _, helicities, events = max(fitting)
            block, most = threads(512 // blocks)
            yield (
                f"{helicities} helicities, {events} events, {block} threads, shared",
                shapes.table_driven(2, helicities, events, block, most, True),
            )
    if not found or flops > 10**6:
        block, most = threads(512)
        yield (
            f"32 helicities, 8 events, {block} threads, global",
            shapes.table_driven(2, 32, 8, block, most, False),
        )


def build(target: Target, **axes: Any) -> Artefact:
    options = CodeOptions(**axes)
    whole = in_one_build(
        dict(_candidates(Shapes(target, options), target, options)), trial_cuda.__name__
    )
    if "shapes" not in whole.facts:
        return whole
    return replace(whole, files={**whole.files, trial_cuda.KNOWN: _known(options)})
