"""What the pipeline itself costs.

python benchmarks/harness.py sample     # time per sample of a command that does nothing
python benchmarks/harness.py idle 1000  # a campaign of that many cells, with nothing to do
python benchmarks/harness.py inputs     # tracing and checking `import numpy, pandas`. Needs strace
python benchmarks/harness.py logs       # importing many small logs, and one large one
python benchmarks/harness.py probe      # the OMPT tool, per region. Needs clang and libomp
"""

import contextlib
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
EMPTY_REGIONS = r"""
#include <omp.h>
#include <stdio.h>
int main(void) {
  const double start = omp_get_wtime();
  for (int i = 0; i < 1000000; ++i) {
#pragma omp parallel
    __asm__ volatile("");
  }
  printf("%f\n", omp_get_wtime() - start);
}"""


def run(campaign: dict[str, Any], section: str = "benchmarks") -> float:
    Path("campaign.yaml").write_text(json.dumps({section: campaign}))
    command = [
        Path(sys.executable).with_name("kernelsweep"),
        "run",
        "--configfile",
        "campaign.yaml",
    ]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def per_sample() -> None:
    run(
        {
            "b": {
                "suite": "command",
                "run": "/bin/true",
                "matrix": {"side": ["a", "b"]},
                "compare": "side",
                "budget": 0,
                "rounds": 160,
            }
        }
    )
    (attempt,) = Path("results/raw").rglob("*.jsonl")
    samples = [json.loads(line) for line in attempt.read_text().splitlines()[1:-1]]
    cycle = statistics.median(b["time"] - a["time"] for a, b in pairwise(samples))
    wall = statistics.median(sample["wall_s"] for sample in samples)
    subprocess.run(
        ["hyperfine", "-N", "--export-json", "h.json", "/bin/true"], check=True, capture_output=True
    )
    alone = json.loads(Path("h.json").read_text())["results"][0]["median"]
    print(
        f"{len(samples)} samples: {cycle * 1e3:.2f} ms from one to the next, {wall * 1e3:.2f} ms of it timed"
    )
    print(f"hyperfine without a shell: {alone * 1e3:.2f} ms")


def idle(cells: int) -> None:
    matrix = {"size": list(range(cells // 10)), "variant": list("abcdefghij")}
    campaign = {
        "b": {
            "suite": "command",
            "run": "echo {size}",
            "matrix": matrix,
            "compare": "variant",
            "budget": 0.2,
        }
    }
    print(f"first run: {run(campaign):.1f} s")
    print(f"with nothing to do: {run(campaign):.1f} s")
    subprocess.run(
        "rm -r results/cache results/parsed results/tables results/report.html",
        shell=True,
        check=True,
    )
    print(f"planning, parsing, tables and report: {run(campaign):.1f} s")
    print_largest_process()


def inputs() -> None:
    from kernelsweep.inputs.tracing import tracing

    def median_s(*commands: Callable[[], object]) -> list[float]:
        """Taken in turn."""
        rounds = [[timeit.timeit(command, number=1) for command in commands] for _ in range(9)]
        return [round(statistics.median(times), 2) for times in zip(*rounds, strict=True)]

    program = [sys.executable, "-c", "import numpy, pandas"]
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%file", "-o", "/dev/null", *program]
    with tracing() as tracer:
        ways = (
            partial(subprocess.run, way, check=True)
            for way in (program, tracer.command(program), strace)
        )
        print("alone, under our tracer, and under strace:", median_s(*ways))

    def run_in(folder: str, command: str) -> float:
        Path(folder).mkdir(exist_ok=True)
        with contextlib.chdir(folder):
            return run({"b": {"suite": "command", "run": command, "budget": 0}})

    with open("10GB", "wb") as large:
        large.truncate(10**10)
    runs = [
        partial(run_in, "true", "true"),
        partial(run_in, "python", shlex.join(program)),
        partial(run_in, "large", "head -c1 ../10GB"),
    ]
    print(
        "first run of `true`, of Python, and with a 10 GB input:", [round(one(), 1) for one in runs]
    )
    print("with nothing to do:", median_s(*runs))


def print_largest_process() -> None:
    print(f"largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MiB")


def logs() -> None:
    log = (REPOSITORY / "tests/logs/bitonic.out").read_text()
    for megabytes in (20, 200):
        with open("large.out", "w") as file:
            file.writelines(
                f"step {i:9}: residual 1.25e-03, nothing to do\n" for i in range(megabytes * 21_000)
            )
            file.write(log)
        print(
            f"one log of {os.path.getsize('large.out') / 1e6:.0f} MB: {run({'b': 'large.out'}, 'imports'):.1f} s"
        )
        print_largest_process()
    for number in range(10_000):
        Path(f"slurm-{number}.out").write_text(
            log.replace("V1", f"V{number % 10}").replace("Q=10", f"Q={number // 10}")
        )
    print(f"10,000 logs, each a cell: {run({'b': 'slurm-*.out'}, 'imports'):.1f} s")
    print_largest_process()


def probe() -> None:
    tool = REPOSITORY / "workflow/scripts/kernelsweep/suites/command/ompt_tool.c"
    Path("empty.c").write_text(EMPTY_REGIONS)
    subprocess.run(["clang", "-O2", "-fopenmp", "-o", "empty", "empty.c"], check=True)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", "tool.so", tool], check=True)

    def microseconds(**variables: str) -> float:
        return float(subprocess.check_output("./empty", env=variables))

    for threads in ("1", "2"):
        added = [
            microseconds(OMP_NUM_THREADS=threads, LD_PRELOAD="./tool.so")
            - microseconds(OMP_NUM_THREADS=threads)
            for _ in range(7)
        ]
        print(f"{threads} threads: {statistics.median(added):.2f} µs more per region")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        kinds = {"sample": per_sample, "idle": idle, "inputs": inputs, "logs": logs, "probe": probe}
        kinds[sys.argv[1]](*map(int, sys.argv[2:]))
