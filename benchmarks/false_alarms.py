"""How often do kernelsweep and hyperfine call identical code different, or miss a planted 1.5%?

    python benchmarks/false_alarms.py identical   # 40 trials, with bursts of other work
    python benchmarks/false_alarms.py planted     # 10 trials, on an otherwise idle machine

Needs cc and hyperfine. hyperfine always names a winner, so it is counted as calling a difference
only when its ratio is further from 1 than its own plus-or-minus.
"""

import csv
import json
import math
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

TRIALS = {"identical": (40, 200, 200), "planted": (10, 200, 203)}  # trials, and each side's work


def other_work(seed: int) -> None:
    chance = random.Random(seed)
    while True:
        end = time.monotonic() + chance.expovariate(1)
        while time.monotonic() < end:
            sorted(chance.random() for _ in range(20_000))
        time.sleep(chance.expovariate(1))


def with_kernelsweep(trials: int, first: int, second: int) -> list[dict[str, str]]:
    campaign = {
        "suite": "command",
        "run": "./spin {units}",
        "matrix": {"trial": list(range(trials)), "side": ["a", "b"], "units": [first, second]},
        "tie": ["side", "units"],
        "compare": "side",
    }
    Path("campaign.yaml").write_text(json.dumps({"benchmarks": {"trials": campaign}}))
    run = [Path(sys.executable).with_name("kernelsweep"), "run", "--configfile", "campaign.yaml"]
    subprocess.run(run, check=True, capture_output=True)
    with open("results/tables/comparisons.csv") as table:
        return list(csv.DictReader(table))


def with_hyperfine(first: int, second: int) -> tuple[str, str]:
    """The side that it names as faster, and the verdict that its plus-or-minus allows."""
    commands = [f"./spin {first}", f"./spin {second}"]
    subprocess.run(
        ["hyperfine", "-N", "--export-json", "h.json", *commands], check=True, capture_output=True
    )
    a, b = json.loads(Path("h.json").read_text())["results"]
    ratio = max(a["mean"], b["mean"]) / min(a["mean"], b["mean"])
    spread = ratio * math.hypot(a["stddev"] / a["mean"], b["stddev"] / b["mean"])
    named = "slower" if b["mean"] > a["mean"] else "faster"
    return named, named if ratio - spread > 1 else "inconclusive"


def main(kind: str) -> None:
    trials, first, second = TRIALS[kind]
    source = Path(__file__).resolve().with_name("spin.c")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run(["cc", "-O2", "-o", "spin", source], check=True)
        for seed in range(len(os.sched_getaffinity(0)) if kind == "identical" else 0):
            multiprocessing.Process(target=other_work, args=(seed,), daemon=True).start()
        rows = with_kernelsweep(trials, first, second)
        print("kernelsweep:", dict(Counter(row["verdict"] for row in rows)))
        print(
            "  ratios and rounds:", [(round(float(row["ratio"]), 4), row["rounds"]) for row in rows]
        )
        print("  flagged as doubtful:", sum(bool(row["doubt"]) for row in rows), flush=True)
        named, allowed = zip(*(with_hyperfine(first, second) for _ in range(trials)), strict=True)
        print("hyperfine, as it names them:", dict(Counter(named)))
        print("hyperfine, beyond its plus-or-minus:", dict(Counter(allowed)))


if __name__ == "__main__":
    main(sys.argv[1])
