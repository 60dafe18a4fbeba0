"""What the compilers say of the kernels. It needs NVRTC, and no GPU."""

import time

from kernelsweep.backends.targets import X86_TARGETS
from kernelsweep.kernels.me.codegen import emit_cpu, emit_cuda
from kernelsweep.kernels.sort import build_cuda, tiles
from kernelsweep.kernels.sort.sorters_cuda import bitonic_launches
from kernelsweep.model.machine import Target

HOPPER = Target("cuda", "sm_90")
FACTS = ("registers", "spill_store_bytes", "shared_bytes", "bytes_per_event", "flops_per_event")
PROCESSES = ("g g > t t~ g g", "g g > t t~ g g g", "u u~ > e+ e- g g g g", "g g > g g g g")

for variant in ("v0", "v1", "v2", "fused", "hybrid"):
    facts = build_cuda.build(HOPPER, variant=variant, dtype="int32", block=512).facts
    shown = {name: facts[name] for name in FACTS if name in facts}
    if variant == "fused":
        shown["passes at 2^28"] = len(tiles.plan(28, facts["tile_bits"], facts["register_bits"]))
    elif variant != "hybrid":
        shown["passes at 2^28"] = len(list(bitonic_launches(variant, 28, 10)))
    print(variant, shown)

for process in PROCESSES:
    for target in (*X86_TARGETS.values(), HOPPER):
        start = time.perf_counter()
        facts = (emit_cuda if target is HOPPER else emit_cpu).build(target, process=process).facts
        shown = {name: facts[name] for name in FACTS if name in facts}
        print(f"{process}, {target.backend}: {time.perf_counter() - start:.1f} s", shown)
