"""What the pipeline itself costs.

python benchmarks/harness.py sample     # time per sample of a command that does nothing
python benchmarks/harness.py idle 1000  # a campaign of that many cells, with nothing to do
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any


def run(campaign: dict[str, Any]) -> float:
    Path("campaign.yaml").write_text(json.dumps({"benchmarks": campaign}))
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
                "margin": 1e-6,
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
        "rm -r results/parsed results/tables results/report.html", shell=True, check=True
    )
    print(f"planning, parsing, tables and report: {run(campaign):.1f} s")
    print(
        f"largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MiB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        per_sample() if sys.argv[1] == "sample" else idle(int(sys.argv[2]))
