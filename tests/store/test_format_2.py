"""What an earlier release stored must open, whole. Never rewrite tests/raw-format-2/."""

import shutil

import pytest

from project import REPOSITORY

FORMAT_2 = REPOSITORY / "tests/raw-format-2"


def test_the_rounds_of_both_jobs_come_out(direct):
    shutil.copytree(FORMAT_2 / "raw", direct.folder / "results/raw")
    direct.run("report", "--configfile", str(FORMAT_2 / "campaign.yaml"))
    rows, (first, second) = (
        direct.table("samples", ms="150", name="pack", metric="took"),
        direct.raw(),
    )
    assert [float(row["value"]) for row in rows] == pytest.approx(
        [0.15 + n * 1e-5 for n in range(12)]
    )
    assert [row["source"] for row in rows] == [str(first)] * 2 + [str(second)] * 10
    verdicts = {row["name"]: row["verdict"] for row in direct.table("comparisons")}
    assert verdicts == {"pack": "slower", "unpack": "equivalent"}
    assert direct.table("history") == []
