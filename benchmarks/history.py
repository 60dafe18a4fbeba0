"""Does `find: changes` name the commits that were planted among 100, and how soon does `compare` answer?

python benchmarks/history.py planted 10   # a gain of 30%, and later a loss of 5%, beside bursts of other work
python benchmarks/history.py none 10      # no change, beside the same
python benchmarks/history.py asv 3 ASV    # planted, on the quiet machine, in turns with `ASV find`
python benchmarks/history.py compare 5    # `kernelsweep compare` in turns with hyperfine
"""

import csv
import json
import multiprocessing
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from false_alarms import OURS, SOURCE, other_work

COMMITS = 100
ASV_BENCHMARK = """
import os, subprocess
def time_spin():
    subprocess.run(os.environ["ASV_ENV_DIR"] + "/spin", stdout=subprocess.DEVNULL, check=True)
"""


def timed(*words: str) -> tuple[str, float]:
    start = time.monotonic()
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(done.stdout)
    return done.stdout, time.monotonic() - start


def git(*words: str) -> str:
    return timed("git", "-c", "user.name=test", "-c", "user.email=t@example.org", *words)[0].strip()


def new_history(seed: int, is_planted: bool) -> tuple[str, list[str]]:
    """In a new working folder. Returns the first commit, and the planted ones."""
    os.chdir(tempfile.mkdtemp())
    git("init", "--initial-branch=main")
    gain, loss = sorted(random.Random(seed).sample(range(1, COMMITS), 2))
    commits = []
    for number in range(COMMITS):
        units = 200 if number < gain or not is_planted else 140 if number < loss else 147
        text = SOURCE.read_text().replace("atoi(argv[1])", str(units))
        Path("spin.c").write_text(f"{text}int commit = {number};\n")
        git("add", "spin.c")
        git("commit", "-m", f"Change {number}")
        commits.append(git("rev-parse", "HEAD")[:12])
    return commits[0], [commits[gain], commits[loss]] * is_planted


def ours(first: str, planted: list[str]) -> str:
    search = {
        "suite": "command", "sources": "spin.c", "build": "cc -O2 spin.c -o spin", "run": "./spin", "threads": 1,
        "matrix": {"rev": f"{first}..HEAD"}, "find": "changes",
    }  # fmt: skip
    Path("campaign.yaml").write_text(json.dumps({"benchmarks": {"spin": search}}))
    _, seconds = timed(OURS, "run", "--configfile", "campaign.yaml")
    with open("results/tables/changes.csv") as table:
        rows = list(csv.DictReader(table))
    named = [row["commit"] in planted and row["kind"] == "step" for row in rows]
    builds = len(list(Path("results/builds").glob("command-*")))
    what = f"{sum(named)} of {len(planted)} and {named.count(False)} others"
    return f"kernelsweep names {what}, with {builds} builds in {seconds:.0f} s"


def theirs(asv: str, first: str, planted: list[str]) -> str:
    settings = {
        "version": 1, "project": "spin", "repo": ".", "branches": ["main"], "environment_type": "virtualenv",
        "build_command": [], "uninstall_command": [], "results_dir": "asv-results",
        "install_command": [shutil.which("cc") + " -O2 {build_dir}/spin.c -o {env_dir}/spin"],
    }  # fmt: skip
    Path("asv.conf.json").write_text(json.dumps(settings))
    Path("benchmarks").mkdir()
    Path("benchmarks/spin.py").write_text(ASV_BENCHMARK)
    Path("benchmarks/__init__.py").touch()
    timed(asv, "machine", "--yes")
    subprocess.run([asv, "setup"], capture_output=True)  # its exit status is 1 on success
    output, seconds = timed(asv, "find", f"{first}..main", "time_spin")
    (named,) = re.findall(r"Greatest regression found: (\w+)", output) or ["none"]
    what = "the loss" if planted[1].startswith(named) else f"another commit ({named})"
    return f"asv names {what}, with {output.count('Installing')} builds in {seconds:.0f} s"


def main(kind: str, trials: str, asv: str = "asv") -> None:
    if kind == "compare":
        pair = ("sleep 0.05", "sleep 0.1")
        tools = [(OURS, "compare"), ("hyperfine",)]
        turns = [[timed(*tool, *pair)[1] for tool in tools] for _ in range(int(trials))]
        for tool, own in zip(tools, zip(*turns, strict=True), strict=True):
            print(f"{tool[0]}: {statistics.median(own):.2f} s ({min(own):.2f} to {max(own):.2f})")
        return
    for seed in range((os.cpu_count() or 1) * (kind != "asv")):
        multiprocessing.Process(target=other_work, args=(seed,), daemon=True).start()
    for seed in range(int(trials)):
        history = new_history(seed, kind != "none")
        print(ours(*history), flush=True)
        if kind == "asv":
            print(theirs(asv, *history), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
