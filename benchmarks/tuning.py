"""How far from the best of 300 configurations do `find: best` and Kernel Tuner land, in equal time?

    python benchmarks/tuning.py PYTHON [TRIALS]     # PYTHON has the package kernel_tuner

Both run beside bursts of other work. Kernel Tuner has its defaults: every configuration, 7 times.
Its wall time is then given to the whole of `kernelsweep run`. The truth is measured first, on the quiet machine.
"""

import csv
import itertools
import json
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from false_alarms import OURS, other_work

SOURCE = Path(__file__).resolve().with_name("tiles.c")
SPACE = {
    "TI": [2, 4, 8, 32, 128],
    "TJ": [16, 32, 64, 128, 384],
    "TK": [4, 16, 64, 128],
    "UNROLL": [1, 2, 4],
}
FLAGS = ["-O2", "-ftree-vectorize", "-march=native"]
BUILD = f"g++ {' '.join(FLAGS)} -DPROGRAM {' '.join(f'-D{a}={{{a}}}' for a in SPACE)} tiles.c -o"
OUTSIDE_BUDGET_S = 8  # planning, the last round and the report
THEIRS = f"""
import json, kernel_tuner, numpy
results, _ = kernel_tuner.tune_kernel(
    "product", open("tiles.c").read(), 1, [numpy.int32(1)], {SPACE}, lang="C", compiler_options={FLAGS}, quiet=True)
print(json.dumps(min(results, key=lambda result: result["time"])))
"""
Choice = tuple[int, ...]


def truth() -> dict[Choice, float]:
    """Each configuration's median over the best's: 9 rounds of all, then 150 of the 40 fastest."""
    every = list(itertools.product(*SPACE.values()))
    builds = [
        f"{BUILD.format(**dict(zip(SPACE, one, strict=True)))} {i}" for i, one in enumerate(every)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda line: subprocess.run(line.split(), check=True), builds))

    def medians(numbers: list[int], rounds: int) -> dict[Choice, float]:
        times: dict[int, list[float]] = {number: [] for number in numbers}
        for _ in range(rounds):
            for number in random.sample(numbers, len(numbers)):
                times[number].append(float(subprocess.check_output(f"./{number}").split()[0]))
        found = {every[number]: statistics.median(own) for number, own in times.items()}
        return {one: value / min(found.values()) for one, value in found.items()}

    rough = medians(list(range(len(every))), 9)
    return rough | medians(
        [every.index(one) for one in sorted(rough, key=rough.__getitem__)[:40]], 150
    )


def theirs(python: str) -> Choice:
    best = json.loads(subprocess.check_output([python, "-c", THEIRS]).splitlines()[-1])
    return tuple(best[axis] for axis in SPACE)


def ours(seconds: float) -> tuple[Choice, int]:
    search = {
        "suite": "command", "sources": "tiles.c", "build": f"{BUILD} tiles", "run": "./tiles", "matrix": SPACE,
        "threads": 1, "metrics": {"product": r"(?P<value>\S+) (?P<unit>ms)"}, "find": "best",
        "budget": seconds - OUTSIDE_BUDGET_S,
    }  # fmt: skip
    shutil.rmtree("results", ignore_errors=True)
    Path("campaign.yaml").write_text(json.dumps({"benchmarks": {"tiles": search}}))
    subprocess.run([OURS, "run", "--configfile", "campaign.yaml"], check=True, capture_output=True)
    with open("results/tables/best.csv") as table:
        rows = list(csv.DictReader(table))
    return tuple(int(rows[0][axis]) for axis in SPACE), len(rows)


def main(python: str, trials: str = "6") -> None:
    os.chdir(tempfile.mkdtemp())
    shutil.copy(SOURCE, ".")
    ratios, gaps = truth(), []
    print("the five best:", [f"{ratio:.3f}" for ratio in sorted(ratios.values())[:5]], flush=True)
    for seed in range(os.cpu_count() or 1):
        multiprocessing.Process(target=other_work, args=(seed,), daemon=True).start()
    for _ in range(int(trials)):
        start = time.monotonic()
        their_choice, their_s = theirs(python), time.monotonic() - start
        (our_choice, reached), our_s = ours(their_s), time.monotonic() - start - their_s
        gaps.append((ratios[their_choice] - 1, ratios[our_choice] - 1))
        print(
            f"Kernel Tuner {gaps[-1][0]:.1%} behind in {their_s:.0f} s; "
            f"kernelsweep {gaps[-1][1]:.1%} in {our_s:.0f} s, of {reached} cells",
            flush=True,
        )
    their_mean, our_mean = map(statistics.fmean, zip(*gaps, strict=True))
    print(f"on average: Kernel Tuner {their_mean:.1%}, kernelsweep {our_mean:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
