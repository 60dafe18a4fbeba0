"""The built-in suites in small campaigns."""

import re

import pytest

from kernelsweep.kernels.overhead import layout
from kernelsweep.plan.code import ROOT
from project import benchmark, command


def test_the_workloads_in_a_campaign(direct):
    direct.writes_figures = True
    shape = {
        "workload": ["imbalance", "fork-join", "qmc"],
        "threads": [1, 3],
        "schedule": ["dynamic", "static"],
    }
    ranks = benchmark("overhead", workload="qmc", ranks=2, scaling="weak", pinning="no")
    more = {"oversubscribe": True}
    direct.configure(
        a=benchmark("overhead", "threads", **shape)
        | {"tie": ["threads", "schedule"], "exclude": {"workload": "fork-join", "threads": 3}}
        | more,
        b=ranks | more,
        c=benchmark("overhead", threads=2, schedule="dynamic") | more,
    )
    direct.run()
    assert {cell["status"] for cell in direct.table("cells")} == {"ok"}
    qmc = direct.table("regions", benchmark="b")
    assert {row["region"]: float(row["instances"]) for row in qmc} == {
        "spline_table": 1,
        "initialise_walkers": 1,
        "move_walkers": 5,
    }
    for row in direct.table("regions"):
        name, line = row["location"].split(":")
        assert (
            "prange" in (ROOT / "kernels/overhead" / name).read_text().splitlines()[int(line) - 1]
        )
        assert 0 <= float(row["wait_s"]) <= float(row["sync_s"]) < float(row["wall_s"])
        assert row["parallelism"] == row["threads"]
    assert len(direct.table("timeline", workload="fork-join")) == layout.TIMELINE_INSTANCES
    assert (direct.folder / "results/figures/a.timeline.pdf").exists()


def test_the_suite_in_a_campaign(direct):
    small = {"process": "g g > t t~", "events": 1001}
    direct.configure(
        precisions=benchmark("me", "precision", precision=["double", "single"], **small),
        threads=benchmark("me", threads=3, **small) | {"oversubscribe": True},
        same=benchmark(
            "me", "parameters", process="s s~ > c c~", parameters=["runtime", "compiled"]
        ),
        large=benchmark("me", process="g g > t t~ g g g", inline="yes"),
    )
    outcome = direct.run()
    assert [cell["status"] for cell in direct.table("cells")] == ["ok"] * 5 + ["skipped"]
    assert "too large to compile inline" in outcome.output
    assert outcome.output.count("the machine code is identical") == 1
    assert direct.table("cells", benchmark="same")[0]["check"].startswith("the scalar double build")
    (error,) = direct.table("samples", metric="largest_error")
    assert (error["precision"], 1e-8 < float(error["value"]) < 1e-4) == ("single", True)
    assert direct.run().measured == []


def test_missing_hardware_is_a_skip(direct):
    direct.environment["CUDA_VISIBLE_DEVICES"] = ""
    direct.configure(gpu=benchmark("sort", backend="cuda"), huge=benchmark("sort", log2n=40))
    assert direct.run().measured == []
    gpu, huge = direct.table("cells", status="skipped")
    assert gpu["reason"] == "no CUDA device was found"
    assert huge["reason"].startswith("needs 8 TiB of memory")
    assert gpu["reason"] in direct.report


SORTS = benchmark("sort", "variant", variant=["numpy", "fused"], log2n=10)


@pytest.mark.parametrize(
    ("module", "old", "new", "reason"),
    [
        ("sort/vectors.py", '"<", x, y', '">", x, y', "wrong answer: the keys are not in order"),
        ("sort/vectors.py", "select(less, y, x)", "select(less, x, y)", "wrong answer"),
        ("sort/fused.py", "transpose(scratch, keys,", "transpose(scratch, 64,", "signal 11"),
        ("sort/fused.py", "BLOCK_BYTES = ", "BLOCK_BYTES = oops + ", "build failed.*NameError"),
    ],
)
def test_a_broken_kernel_fails_its_own_cell(direct, module, old, new, reason):
    direct.configure(sorts=SORTS)
    direct.with_own_code().edit(f"kernels/{module}", old, new)
    outcome = direct.run(expect=1)
    peer, broken = direct.table("cells")
    assert (peer["status"], broken["status"]) == ("ok", "failed")
    assert re.search(reason, broken["reason"])
    assert broken["reason"] in outcome.output
    assert {row["variant"] for row in direct.table("samples")} == {"numpy"}
    assert direct.table("comparisons") == []


def test_the_next_run_retries_only_the_failed_group(direct):
    quick = command("true")
    direct.configure(
        sorts=quick, slow=benchmark("sort", variant="numpy", log2n=20) | {"timeout": 0.01}
    )
    assert direct.run(expect=1).measured == ["slow", "sorts"]
    assert "timed out after 0.01 s" in direct.report
    assert direct.run(expect=1).measured == ["slow"]
    direct.configure(sorts=quick, slow=benchmark("sort", variant="numpy", log2n=20))
    assert direct.run().measured == ["slow"]
    assert direct.run().measured == []
