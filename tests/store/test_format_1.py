"""What an earlier release stored must open, whole. Never rewrite tests/raw-format-1/."""

import shutil

import pytest

from direct import Direct
from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import load_configuration
from kernelsweep.layout import RAW, RESULTS
from kernelsweep.parsing.attempts import Attempts
from kernelsweep.store.attempts import attempts_of
from project import REPOSITORY

FORMAT_1 = REPOSITORY / "tests/raw-format-1"


def test_every_suites_values_come_out(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT_1 / "raw", RESULTS / RAW)
    found = {}
    for benchmark in expand(load_configuration([FORMAT_1 / "campaign.yaml"], {})):
        (path,) = attempts_of(RESULTS, benchmark.name)
        found[benchmark.name] = Attempts(RESULTS, "").parse(path, benchmark.reading).cells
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
    assert found["own"][2].failure.reason.startswith("exit status 1")


@pytest.fixture
def upgraded(installed):
    shutil.copytree(FORMAT_1 / "raw", installed.folder / RESULTS / RAW)
    installed.write("config/config.yaml", (FORMAT_1 / "campaign.yaml").read_text())
    return installed


def test_it_renders_whole_with_no_tools(upgraded):
    upgraded.environment["PATH"] = "/nowhere"
    outcome = upgraded.run("report", expect=1)  # one stored cell has failed
    assert outcome.measured == []
    assert not (upgraded.folder / "results/builds").exists()
    cells = upgraded.table("cells")
    assert [cell["status"] for cell in cells] == ["ok"] * 7 + ["failed"]
    assert {cell["source"] for cell in cells} == set(map(str, upgraded.raw()))
    (took,) = upgraded.table("comparisons", metric="took")
    assert (took["verdict"], float(took["ratio"])) == ("slower", pytest.approx(1.1))
    assert [len(upgraded.table(name)) for name in ("regions", "builds", "history")] == [3, 3, 0]
    assert len(upgraded.table("timeline")) == 7
    assert upgraded.report.count('<img alt="The headline') == 5
    for text in (outcome.output, upgraded.report):
        assert text.count("measured 2027-01-01 05:10 UTC on vm, AMD EPYC (znver5, 2 CPUs)") == 5


def test_stored_attempts_are_the_history_of_a_later_campaign(upgraded):
    later, stored = Direct(upgraded.folder), set(map(str, upgraded.raw()))
    later.run(expect=1)
    earlier = later.table("history", current="False")
    assert {row["source"] for row in earlier} == stored
    assert [float(row["median"]) for row in earlier if row["ms"]] == pytest.approx([0.1, 0.11])
