"""Parallel regions: structure on real runs, arithmetic on fixed timestamps."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from kernelsweep.analysis import regions
from kernelsweep.analysis.ranks import merge_ranks
from kernelsweep.analysis.scaling import LOSSES, PROGRAM, scaling_rows
from kernelsweep.kernels.overhead import check, layout, probe
from kernelsweep.model.failure import WrongAnswer
from kernelsweep.model.metric import ImportRules, Metric
from kernelsweep.model.results import CellResult
from kernelsweep.readers.files import read_log
from kernelsweep.suites.overhead import sample_cuda
from project import REPOSITORY, SHARED, benchmark, command, needs

EXAMPLE = REPOSITORY / "examples/mpi-openmp"


def test_the_workloads_in_a_campaign(project):
    shape = {
        "workload": ["imbalance", "fork-join", "qmc"],
        "threads": [1, 3],
        "schedule": ["dynamic", "static"],
    }
    ranks = benchmark("overhead", workload="qmc", ranks=2, scaling="weak", pinning="no")
    more = {"oversubscribe": True}
    project.configure(
        a=benchmark("overhead", "threads", **shape)
        | {"tie": ["threads", "schedule"], "exclude": {"workload": "fork-join", "threads": 3}}
        | more,
        b=ranks | more,
        c=benchmark("overhead", threads=2, schedule="dynamic") | more,
    )
    project.run()
    assert {cell["status"] for cell in project.table("cells")} == {"ok"}
    qmc = project.table("regions", benchmark="b")
    assert {row["region"]: float(row["instances"]) for row in qmc} == {
        "spline_table": 1,
        "initialise_walkers": 1,
        "move_walkers": 5,
    }
    for row in project.table("regions"):
        name, line = row["location"].split(":")
        assert (
            "prange"
            in project.source(f"suites/overhead/{name}").read_text().splitlines()[int(line) - 1]
        )
        assert 0 <= float(row["wait_s"]) <= float(row["sync_s"]) < float(row["wall_s"])
        assert row["parallelism"] == row["threads"]
    assert len(project.table("timeline", workload="fork-join")) == layout.TIMELINE_INSTANCES
    assert (project.folder / "results/figures/a.timeline.pdf").exists()


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_a_run_has_consistent_regions_on_either_threading_layer(built, layer):
    builds = {"kernel": str(built("overhead.build", "native", workload="imbalance"))}
    options = {"workload": "imbalance", "threads": 3, "ranks": 1}
    options |= {"scaling": "strong", "schedule": "static", "pinning": "false"}
    environment = {"KERNELSWEEP_SEED": "1", "KERNELSWEEP_ROUND": "0"}
    environment |= {"NUMBA_NUM_THREADS": "3", "NUMBA_THREADING_LAYER": layer}
    sampler = ["kernelsweep.measure", "kernelsweep.suites.overhead.sample"]
    output = subprocess.check_output(
        [sys.executable, "-m", *sampler, json.dumps(builds), json.dumps(options)],
        cwd=REPOSITORY / "workflow/scripts",
        env=os.environ | environment,
    )
    printed = json.loads(output)
    assert [region["region"] for region in printed["regions"]] == ["balanced", "skewed"]
    for region in printed["regions"]:
        assert 0 < region["wait_s"] <= region["sync_s"] < region["wall_s"]
        assert region["instances"] == 20
    assert sum(region["wall_s"] for region in printed["regions"]) <= printed["repeats"][0]["wall"]


def test_sums_from_fixed_timestamps():
    team = np.zeros((3, layout.ROW), np.int64)
    team[:2, layout.START], team[:2, layout.END] = (1001, 1004), (1040, 1090)
    sums = np.zeros(layout.SUMS_PER_REGION, np.int64)
    for _ in range(3):
        probe.record.py_func(team, sums, 1000, 1100)
    assert sums[
        [layout.INSTANCES, layout.WALL, layout.FORK, layout.WAIT, layout.SYNC]
    ].tolist() == [3, 300, 15, 150, 210]


def region(address, wall_s, sync_s, level=0, **more):
    identity = {"address": address, "location": address, "level": level, "ancestor_thread": 0}
    return (
        identity
        | {"instances": 1, "wall_s": wall_s, "sync_s": sync_s, "wait_s": sync_s, "fork_s": 0}
        | more
    )


def test_nested_regions_are_not_counted_twice():
    outer, other, _ = regions.summarise(
        [[region("inner", 3, 0, level=1), region("a", 8, 2), region("b", 4, 0)]]
    )
    assert (
        outer["overhead_percent"],
        outer["local_speedup"],
        outer["global_speedup"],
    ) == pytest.approx((25, 4 / 3, 1.2))
    assert other["global_speedup"] == 1


def test_ranks_are_averaged_and_a_ranks_processes_add_up():
    reports = [
        {"rank": rank, "regions": [region("a", wall, 1)]}
        for rank, wall in ((0, 2), (0, 4), (1, 10))
    ]
    (merged,) = merge_ranks(reports, 12)
    assert (merged["wall_s"], merged["sync_s"], merged["application_s"]) == (8, 1.5, 12)


@pytest.mark.parametrize(
    ("kind", "expected"), [("strong", [25, 12.5, 18.75, 43.75]), ("weak", [100, 12.5, 0, -12.5])]
)
def test_efficiency_and_its_losses_add_up(kind, expected):
    def cell(threads, wall_s, sync_s):
        one = [region("a", wall_s, sync_s, application_s=8)]
        return CellResult(
            {"threads": threads}, metrics=[Metric("wall", "s")], values={"wall": [8]}, regions=[one]
        )

    # Four threads take as long as one: 2 s serial, 1 s waiting and 5 s of work, against 6 s of work.
    (row,) = (
        r
        for c, r in scaling_rows([cell(4, 6, 1), cell(1, 6, 0)], kind)
        if r["address"] == PROGRAM and r["workers"] == 4
    )
    assert [row[column] for column in ("efficiency_percent", *LOSSES)] == pytest.approx(expected)


def test_the_determinant_check_can_fail():
    data = np.random.default_rng(1).random((layout.GRID**3 + layout.ROWS) * layout.ELECTRONS)
    data[-layout.ELECTRONS + 1] = 1000
    with pytest.raises(WrongAnswer, match="directly"):
        check.check_walkers(data, 5)


@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_our_formulas_give_maqaos_derived_columns():
    misses = []
    for run in read_log(SHARED / "logs/maqao/miniqmc_openmp_regions.txt", ImportRules()).runs:
        printed = {row["address"]: row for row in run.regions}
        measured = [
            {name: row[name] for name in (*regions.IDENTITY, *regions.MEASURED) if name in row}
            for row in run.regions
        ]
        for ours in regions.summarise([measured]):
            tolerances = {
                "overhead_percent": 0.07,
                "local_speedup": 0.0015,
                "global_speedup": 0.0007,
            }
            if any(
                abs(ours[name] - printed[ours["address"]][name]) > most
                for name, most in tolerances.items()
            ):
                misses.append((ours["location"], run.axes["threads"]))
    assert misses == [("BsplineAllocator.hpp:171", "16")]


def test_gpu_launches_are_counted(built, gpu, monkeypatch):
    monkeypatch.setattr(sample_cuda, "LAUNCHES", 5)
    timings = sample_cuda.sample({"kernel": built("overhead.build_cuda", gpu)}, 1)
    assert timings.events == {"wall": 5, "launch": 5, "synchronisation": 5}


def pragma_lines():
    lines = (EXAMPLE / "imbalance.c").read_text().splitlines()
    return [
        f"imbalance.c:{number}" for number, line in enumerate(lines, 1) if "omp parallel" in line
    ]


def test_a_users_program_built_by_gcc_and_by_clang(project):
    needs("gcc", "clang", "addr2line")
    shutil.copy(EXAMPLE / "imbalance.c", project.folder)
    settings = {
        "sources": "imbalance.c",
        "build": "{cc} -g -O2 -fopenmp -o prog imbalance.c",
        "threads": 2,
        "oversubscribe": True,
    }
    settings |= {"matrix": {"cc": ["gcc", "clang"]}, "compare": "cc"}
    project.configure(b=command("./prog", **settings))
    project.run()
    samples = project.table("samples")
    project.configure(
        b=command("./prog", regions=True, **settings), serial=command("true", regions=True)
    )
    outcome = project.run(expect=1)
    assert len(outcome.measured) == 3, "b is profiled, but not timed again"
    assert [row["value"] for row in project.table("samples", benchmark="b")] == [
        row["value"] for row in samples
    ]
    assert "no parallel region was seen" in project.table("cells", benchmark="serial")[0]["reason"]
    assert "cc=clang: threads wait longest in imbalance.c:" in outcome.output
    first, second, nested = pragma_lines()
    for compiler in ("gcc", "clang"):
        rows = project.table("regions", cc=compiler)
        found = {
            (
                r["location"],
                r["level"],
                r["ancestor_thread"],
                r["parallelism"],
                float(r["instances"]),
            )
            for r in rows
        }
        assert found == {
            (first, "0", "0", "2", 20),
            (second, "0", "0", "2", 1),
            (nested, "1", "0", "1", 1),
            (nested, "1", "1", "1", 1),
        }
        assert all(
            0 < float(r["wait_s"]) <= float(r["sync_s"]) < float(r["wall_s"])
            for r in rows
            if r["level"] == "0"
        )
        assert all(row["region"] == "main" for row in rows if row["level"] == "0")


TASKS_AND_LOCKS = """
    #include <unistd.h>
    int main(void) {
      _Pragma("omp parallel num_threads(1)") _Pragma("omp single") _Pragma("omp taskloop")
      for (int i = 0; i < 10; ++i) usleep(20000);
      _Pragma("omp parallel num_threads(2)") for (int i = 0; i < 10; ++i) {
        _Pragma("omp barrier") _Pragma("omp critical") usleep(20000);
      }
    }"""


def test_tasks_are_work_and_waiting_for_a_lock_is_not(project):
    needs("gcc", "clang", "addr2line")
    project.write("p.c", TASKS_AND_LOCKS)
    build = "{cc} -g -O2 -fopenmp -o p p.c"
    project.configure(
        b=command("./p", sources="p.c", build=build, regions=True, matrix={"cc": ["gcc", "clang"]})
    )
    project.run()
    tasks, locks = (project.table("regions", parallelism=threads) for threads in "12")
    assert [float(row["wall_s"]) - float(row["sync_s"]) >= 0.2 for row in tasks] == [True] * 2
    assert [0 < float(row["lock_s"]) < float(row["sync_s"]) for row in locks] == [True] * 2


def test_two_ranks_under_mpirun(project):
    needs("mpicc", "mpirun", "addr2line")
    shutil.copytree(REPOSITORY / "examples", project.folder / "examples")
    project.environment |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_btl": "self,vader",
    }
    outcome = project.run("--configfile", "examples/mpi-openmp/campaign.yaml")
    (row,) = project.table("regions", threads="2", location=pragma_lines()[0])
    assert (row["ranks"], row["parallelism"], float(row["instances"])) == ("2", "2", 20)
    assert "at 2x2 (ranks x threads), weak scaling is" in outcome.output


def test_a_missing_compiler_says_what_to_install(project):
    project.configure(b=command("/bin/true", regions=True, env={"PATH": "/nowhere"}))
    assert "install gcc or clang" in project.run(expect=1).output


def test_nsight_profiles_chosen_cells_apart_from_the_timed_runs(project):
    """With a stand-in for ncu, which prints a profile in its long CSV form."""
    rows = '"ID","Process ID","Process Name","Kernel Name","Metric Name","Metric Unit","Metric Value"\n'
    rows += "".join(f'"{i}","1","p","k<a, b>","Duration","usecond","1,00{i}.0"\n' for i in range(3))
    project.write("bin/ncu", f"#!/bin/sh\ncat <<'END'\n==PROF== Connected\n{rows}END\n").chmod(
        0o755
    )
    project.environment["PATH"] = f"{project.folder}/bin:{project.environment['PATH']}"
    project.configure(b=command("true", matrix={"n": [1, 2]}, profile={"n": 2}))
    assert len(project.run().measured) == 3
    (row,) = project.table("profiles")
    assert (row["n"], row["kernel_name"], row["launches"], float(row["value"]), row["unit"]) == (
        "2",
        "k<a, b>",
        "3",
        0.001001,
        "s",
    )
    assert len(project.table("samples", metric="wall")) == 2
