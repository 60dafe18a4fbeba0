"""How often do kernelsweep and hyperfine call identical code different, or miss a planted difference?

    python benchmarks/false_alarms.py identical       # one campaign of 100 groups, with hyperfine running beside it
    python benchmarks/false_alarms.py 0.5%            # ten campaigns, with `margin: 0.1%`
    python benchmarks/false_alarms.py 1.5% [COMMAND]  # twenty; COMMAND is another release's `kernelsweep`
    python benchmarks/false_alarms.py control         # each baseline beside a second build of itself

All but the last run beside bursts of other work. Needs cc and hyperfine. hyperfine always names a winner,
so it is counted as calling a difference only when its ratio is further from 1 than its own plus-or-minus.
"""

import csv
import json
import math
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("spin.c")
OURS = str(Path(sys.executable).with_name("kernelsweep"))
UNITS = 200  # of work in the baseline
# Campaigns, the groups in each, the candidate's work, and the margin.
TRIALS = {
    "identical": (1, 100, 200, "1%"),
    "0.5%": (10, 1, 201, "0.1%"),
    "1.5%": (20, 1, 203, "1%"),
}
Rows = list[dict[str, str]]


def other_work(seed: int) -> None:
    chance = random.Random(seed)
    while True:
        end = time.monotonic() + chance.expovariate(1)
        while time.monotonic() < end:
            sorted(chance.random() for _ in range(20_000))
        time.sleep(chance.expovariate(1))


def with_kernelsweep(command: str, benchmarks: dict[str, object]) -> Rows:
    """The headline's comparisons."""
    Path("campaign.yaml").write_text(json.dumps({"benchmarks": benchmarks}))
    subprocess.run(
        [command, "run", "--configfile", "campaign.yaml"], check=True, capture_output=True
    )
    with open("results/tables/comparisons.csv") as table:
        return [row for row in csv.DictReader(table) if row.get("watched") != "False"]


def describe(title: str, rows: Rows) -> None:
    rounds, ratios = (sorted(float(row[column]) for row in rows) for column in ("rounds", "ratio"))
    print(f"{title}: {dict(Counter(row['verdict'] for row in rows))}")
    print(
        f"  rounds: median {statistics.median(rounds):g}, {rounds[0]:g} to {rounds[-1]:g}, {sum(rounds):g} in all"
    )
    print(
        f"  ratios: {ratios[0]:.4f} to {ratios[-1]:.4f}; doubtful: {sum(bool(row['doubt']) for row in rows)}",
        flush=True,
    )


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


def planted(kind: str, *other_releases: str) -> None:
    campaigns, groups, units, margin = TRIALS[kind]
    benchmark = {
        "suite": "command",
        "run": "./spin {units}",
        "matrix": {"group": list(range(groups)), "side": ["a", "b"], "units": [UNITS, units]},
        "tie": ["side", "units"],
        "compare": "side",
        "margin": margin,
        "budget": 6 if groups > 1 else 60,  # hyperfine takes 6 s for a pair
    }
    subprocess.run(["cc", "-O2", "-o", "spin", SOURCE], check=True)
    for seed in range(len(os.sched_getaffinity(0))):
        multiprocessing.Process(target=other_work, args=(seed,), daemon=True).start()
    rows: dict[str, Rows] = {command: [] for command in (OURS, *other_releases)}
    theirs, later = [], Rows()
    for _ in range(campaigns):  # in turn, so that all meet the same noise
        hyperfine = (with_hyperfine(UNITS, units) for _ in range(groups))
        beside = ThreadPoolExecutor().submit(list, hyperfine) if groups > 1 else None
        for command, own in rows.items():
            shutil.rmtree("results", ignore_errors=True)
            own += (found := with_kernelsweep(command, {"trials": benchmark}))
            if kind == "0.5%":
                is_open = found[0]["verdict"] == "inconclusive"
                later += (
                    with_kernelsweep(command, {"trials": benchmark | {"budget": 300}})
                    if is_open
                    else found
                )
        theirs += beside.result() if beside else hyperfine
    for command, own in rows.items():
        describe(command, own)
    if later:
        describe("with `budget: 300` for those that were open", later)
    named, allowed = zip(*theirs, strict=True)
    print("hyperfine, as it names them:", dict(Counter(named)))
    print("hyperfine, beyond its plus-or-minus:", dict(Counter(allowed)))


def control() -> None:
    shutil.copy(SOURCE, ".")
    own = {"sources": SOURCE.name, "build": "cc -O{level} -o spin spin.c", "run": f"./spin {UNITS}"}
    benchmarks = {
        "command": {"suite": "command", **own, "matrix": {"level": [0, 1, 2, 3, "s"]}},
        "sort": {"suite": "sort", "matrix": {"variant": ["fused", "hybrid"], "log2n": 16}},
        "me": {"suite": "me", "matrix": {"process": ["g g > t t~", "g g > t t~ g"]}},
    }
    settings = {"control": True, "margin": "0.5%", "budget": 45}
    for row in with_kernelsweep(OURS, {name: one | settings for name, one in benchmarks.items()}):
        numbers = (f"{float(row[column]):.4f}" for column in ("ratio", "low", "high"))
        print(row["benchmark"], *numbers, row["rounds"], row["verdict"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        control() if sys.argv[1] == "control" else planted(*sys.argv[1:])
