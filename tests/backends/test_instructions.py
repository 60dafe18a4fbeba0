"""Each backend's own instructions, read from its object file by binutils."""

import dataclasses
import platform
import re
import subprocess
import sys

import pytest

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.compile_cuda import compile_cubin
from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.backends.targets import X86_TARGETS, target_for
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Target
from project import REPOSITORY, needs

KERNELS = {
    "me": ("me.codegen.emit_cpu", {"process": "g g > t t~ g"}, r"(add|mul|fn?madd\d+)pd"),
    "sort": ("sort.fused", {"dtype": "int32"}, r"pm(in|ax)sd"),
}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for x86-64")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("backend", X86_TARGETS)
def test_a_backend_uses_its_own_instructions_and_no_wider_ones(built, kernel, backend):
    needs("objdump")
    builder, options, arithmetic = KERNELS[kernel]
    folder = built(builder, X86_TARGETS[backend], **options)
    listing = subprocess.check_output(["objdump", "-dw", folder / "kernel.o"], text=True)
    instructions = re.findall(r"^ +\w+:\t([0-9a-f ]+)\t(.*)", listing, re.MULTILINE)
    text = "\n".join(instruction for _, instruction in instructions)
    packed = {m[-1] for m in re.findall(rf"^v?{arithmetic} .*%([xyz]mm)\d+", text, re.MULTILINE)}
    vex = bool(re.search(r"^v", text, re.MULTILINE))
    evex = any(code.startswith("62 ") for code, _ in instructions)

    expected = {
        "none": (set(), False, False),
        "sse4": ({"xmm"}, False, False),
        "avx2": ({"ymm"}, True, False),
        "512y": ({"ymm"}, True, True),
        "512z": ({"zmm"}, True, True),
    }
    assert (packed, vex, evex) == expected[backend]
    assert ("%zmm" in text) == (backend == "512z")
    assert ("vfmadd" in text) == (vex and kernel == "me")

    facts = read_facts(folder)
    widest = max((bits for bits in (128, 256, 512) if facts[f"vector{bits}"]), default=0)
    assert widest == X86_TARGETS[backend].vector_bits
    assert facts["vector512"] == sum("%zmm" in line for line in text.splitlines())
    assert facts["fma"] == len(re.findall(r"^vfn?m", text, re.MULTILINE))


def test_a_backend_that_the_hardware_lacks_gives_its_reason():
    here = probe_hardware()
    old = dataclasses.replace(
        here, architecture="x86_64", cpu="Old", cpu_features="+sse4.2,+sse4.1,+ssse3,+popcnt,-avx2"
    )
    assert target_for("sse4", old).vector_bits == target_for("native", old).vector_bits == 128
    with pytest.raises(Unavailable, match="512y needs avx512f, which Old lacks"):
        target_for("512y", old)
    arm = dataclasses.replace(here, architecture="aarch64", cpu_features="+neon", gpu=None)
    assert [target_for(name, arm).lanes(64) for name in ("none", "native")] == [1, 2]
    with pytest.raises(Unavailable, match="needs an x86-64 CPU"):
        target_for("avx2", arm)


def test_a_sample_loads_its_build_without_a_compiler(built):
    kernel, keys = (built(f"sort.{name}", "native", dtype="int32") for name in ("fused", "keys"))
    script = f"""
import sys, llvmlite.binding as llvm
from pathlib import Path
llvm.parse_assembly = None
from kernelsweep.suites.sort.sample_cpu import sample
builds = {{"kernel": Path({str(kernel)!r}), "keys": Path({str(keys)!r})}}
sample(builds, 1, variant="fused", n=1024, dtype="int32", distribution="uniform", repeats=1, threads=1, host_bytes=1)
print("numba" in sys.modules)"""
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=REPOSITORY / "workflow/scripts"
    )
    assert output == b"False\n"


def test_cuda_builds_record_registers_and_spills():
    source = """extern "C" __global__ void __launch_bounds__(1024, 2) k(double* x) {
      double a[COUNT];
      _Pragma("unroll") for (int i = 0; i < COUNT; ++i) a[i] = x[i * threadIdx.x];
      __syncthreads();
      _Pragma("unroll") for (int i = 0; i < COUNT; ++i) x[i] = a[i] * a[COUNT - 1 - i] + 1;
    }"""
    small, large = (
        compile_cubin(source.replace("COUNT", n), Target("cuda", "sm_90")) for n in ("2", "64")
    )
    assert (small.facts["spill_store_bytes"], small.facts["stack_bytes"]) == (0, 0)
    assert small.facts["registers"] <= large.facts["registers"] == 32  # 65,536 / 2,048 threads
    assert large.facts["spill_store_bytes"] > 0
    assert large.facts["fma"] > 0
    with pytest.raises(RuntimeError, match='"COUNT" is undefined'):
        compile_cubin(source, Target("cuda", "sm_90"))
