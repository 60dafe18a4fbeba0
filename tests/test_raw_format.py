"""What an earlier release stored must open, whole. Never rewrite tests/raw-format-1/."""

import shutil

import pytest

from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import load_configuration
from kernelsweep.layout import RAW
from kernelsweep.plan.attempts import Attempts
from project import REPOSITORY

FORMAT_1 = REPOSITORY / "tests/raw-format-1"


def test_every_suites_values_come_out(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT_1 / "raw", RAW)
    found = {}
    for benchmark in expand(load_configuration([FORMAT_1 / "campaign.yaml"], {})):
        (path,) = store.attempts_of(benchmark.name)
        found[benchmark.name] = Attempts("").parse(path, benchmark.reading).cells
    assert [cell.values["sorting"] for cell in found["sorts"]] == [
        [1.6119993233587593e-06],
        [6.2590006564278156e-06],
    ]
    assert found["elements"][0].values["throughput"] == [5600770.271092148]
    assert found["events"][0].values["cross_section"] == [8.221460221367336]
    (regions,) = found["regions"]
    assert (regions.values["wall"], len(regions.regions[0]), len(regions.timeline)) == (
        [0.12957618099972024],
        3,
        7,
    )
    assert [cell.values.get("took") for cell in found["own"]] == [[0.1] * 10, [0.11] * 10, None]
    assert found["own"][2].failure.startswith("exit status 1")


def test_stored_attempts_are_the_history_of_a_later_campaign(project):
    shutil.copytree(FORMAT_1 / "raw", project.folder / RAW)
    shutil.copy(FORMAT_1 / "campaign.yaml", project.folder / "config/config.yaml")
    stored = set(map(str, project.raw()))
    project.run("--forceall", expect=1)
    earlier = project.table("history", current="False")
    assert {row["source"] for row in earlier} == stored
    assert [float(row["median"]) for row in earlier if row["ms"]] == pytest.approx([0.1, 0.11])
