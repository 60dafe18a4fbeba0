"""A suite and a reader from a package of the user's own."""

import subprocess
import sys
from pathlib import Path

import yaml

from project import REPOSITORY, benchmark, command, needs

UV = Path(sys.executable).with_name("uv")


def test_they_run_and_an_edit_measures_again(installed, tmp_path):
    needs(UV)
    site, source = tmp_path / "site", REPOSITORY / "examples/own-package"
    subprocess.run(
        [
            UV,
            "pip",
            "install",
            "--quiet",
            "--link-mode=copy",
            "--python",
            sys.executable,
            "--target",
            site,
            source,
        ],
        check=True,
    )
    installed.environment["PYTHONPATH"] = str(site)
    installed.write("old.log", "TALLY a 2.0 ms\nTALLY b 3.0 ms\n")
    benchmarks = {
        "theirs": benchmark("counting", n=10),
        "ours": command("echo TALLY c 4.0 ms", metrics="tally"),
    }
    installed.write(
        "config/config.yaml",
        yaml.safe_dump({"benchmarks": benchmarks, "imports": {"old": "old.log"}}),
    )

    def edit(name, old, new):
        path = site / "counting" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def times(name):
        return [
            float(row["value"]) for row in installed.table("samples", benchmark=name, metric="time")
        ]

    assert installed.run("run").measured == ["ours", "theirs"]
    assert installed.table("cells", benchmark="theirs")[0]["check"] == "Gauss's formula"
    assert (times("ours"), times("old")) == ([0.004], [0.002, 0.003])
    assert installed.run("run").measured == []

    (site / "helper-2.0.dist-info").mkdir()
    assert installed.run("run").measured == ["theirs"]

    edit("sampler.py", "sum(range(n))", "sum(range(n + 1))")
    edit("reader.py", '"ms", number', '"s", number')
    outcome = installed.run("run", expect=1)
    assert (outcome.measured, "wrong answer: the sum is 55" in outcome.output) == (["theirs"], True)
    assert (times("ours"), times("old")) == ([4], [2, 3])
