"""The package, installed outside the checkout."""

import csv
import html
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from project import REPOSITORY, benchmark, needs

UV = Path(sys.executable).with_name("uv")


def call(*command, folder):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GIT_"))}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_init_and_run(tmp_path, origin):
    needs("git", UV)
    source, campaign = tmp_path / "source", tmp_path / "my-campaign"
    ignored = shutil.ignore_patterns(".*", "results", "__pycache__", "dist")
    shutil.copytree(REPOSITORY, source, symlinks=True, ignore=ignored)
    if origin == "wheel":
        call(UV, "build", "--out-dir", tmp_path, folder=source)  # by way of the sdist
        (requirement,) = tmp_path.glob("*.whl")
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
            call("git", *command, folder=source)
        requirement = f"git+{source.as_uri()}"
    call(UV, "venv", "--python", sys.executable, "venv", folder=tmp_path)
    call(UV, "pip", "install", "--python", "venv", requirement, folder=tmp_path)
    shutil.rmtree(source)

    kernelsweep = tmp_path / "venv/bin/kernelsweep"
    readme = (REPOSITORY / "README.md").read_text()
    after_installing = re.search(r"```sh\npip install .*\n([^`]*)", readme)[1]
    output = call("bash", "-ec", f". venv/bin/activate\n{after_installing}", folder=tmp_path)
    config = campaign / "config/config.yaml"
    assert all(text in output for text in ("Which gzip level is fastest?", "3 ok, 0 failed"))
    with (campaign / "results/tables/comparisons.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == "wall"]
    assert [(row["baseline"], row["candidate"]) for row in rows] == [("1", "6"), ("1", "9")]
    if origin == "git":  # the rest is of what the package holds, and that is the same
        return
    again = re.search(
        "<pre>kernelsweep (.*?)</pre>", (campaign / "results/report.html").read_text()
    )
    call(kernelsweep, *shlex.split(html.unescape(again[1])), folder=campaign)
    assert len(list(campaign.glob("results/raw/*/*/*"))) == 2, "the printed command measures again"
    call(kernelsweep, "init", "--built-in", "ours", folder=tmp_path)
    assert "suite: me" in (tmp_path / "ours/config/config.yaml").read_text()
    assert "executor: slurm" in (campaign / "slurm/config.yaml").read_text()
    small = {
        "a": benchmark("me", process="g g > t t~"),
        "b": benchmark("sort", log2n=8, variant="numpy"),
    }
    config.write_text(yaml.safe_dump({"benchmarks": small}))
    assert "Kept config/config.yaml" in call(kernelsweep, "init", folder=campaign)
    (campaign / "numpy.py").write_text("raise SystemExit('a file of the user was imported')")
    assert "2 ok, 0 failed" in call(kernelsweep, "run", folder=campaign)
    assert (campaign / "results/report.html").read_text().count('<img alt="The headline') == 2


def test_the_lock_names_only_public_hosts():
    hosts = set(re.findall(r"\w+://([^/\"]*)", (REPOSITORY / "uv.lock").read_text()))
    assert hosts == {"pypi.org", "files.pythonhosted.org"}


@pytest.mark.parametrize(
    ("driver", "capability", "extra"),
    [
        ("13.1", "9.0", "cuda13"),
        ("13.0", "7.0", "cuda12"),
        ("12.4", "8.0", "cuda12"),
        ("11.8", "8.0", ""),
    ],
)
def test_make_picks_the_cupy_that_the_driver_runs(tmp_path, driver, capability, extra):
    needs("make")
    header = f"| NVIDIA-SMI 1.2   Driver Version: 1.2   CUDA Version: {driver}     |"
    (tmp_path / "nvidia-smi").write_text(
        f'#!/bin/sh\n[ $# = 0 ] && echo "{header}" || echo {capability}\n'
    )
    (tmp_path / "nvidia-smi").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    commands = subprocess.check_output(
        ["make", "-n", "run"], cwd=REPOSITORY, env=environment, text=True
    )
    assert re.findall(r"--extra (\w+)", commands) == ([extra] if extra else [])
