"""A user's program under the OMPT tool and under Nsight Compute."""

import shutil

from project import REPOSITORY, command, needs

EXAMPLE = REPOSITORY / "examples/mpi-openmp"


def pragma_lines():
    lines = (EXAMPLE / "imbalance.c").read_text().splitlines()
    return [
        f"imbalance.c:{number}" for number, line in enumerate(lines, 1) if "omp parallel" in line
    ]


def test_a_users_program_built_by_gcc_and_by_clang(direct):
    needs("gcc", "clang", "addr2line")
    shutil.copy(EXAMPLE / "imbalance.c", direct.folder)
    settings = {
        "sources": "imbalance.c",
        "build": "{cc} -g -O2 -fopenmp -o prog imbalance.c",
        "threads": 2,
        "oversubscribe": True,
    }
    settings |= {"matrix": {"cc": ["gcc", "clang"]}, "compare": "cc"}
    direct.configure(b=command("./prog", **settings))
    direct.run()
    samples = direct.table("samples")
    direct.configure(
        b=command("./prog", regions=True, **settings), serial=command("true", regions=True)
    )
    outcome = direct.run(expect=1)
    assert len(outcome.measured) == 3, "b is profiled, but not timed again"
    assert [row["value"] for row in direct.table("samples", benchmark="b")] == [
        row["value"] for row in samples
    ]
    assert "no parallel region was seen" in direct.table("cells", benchmark="serial")[0]["reason"]
    assert "cc=clang: threads wait longest in imbalance.c:" in outcome.output
    found_regions = direct.table("regions")
    direct.run("report", expect=1)
    assert direct.table("regions") == found_regions
    first, second, nested = pragma_lines()
    for compiler in ("gcc", "clang"):
        rows = direct.table("regions", cc=compiler)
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


def test_tasks_are_work_and_waiting_for_a_lock_is_not(direct):
    needs("gcc", "clang", "addr2line")
    direct.write("p.c", TASKS_AND_LOCKS)
    build = "{cc} -g -O2 -fopenmp -o p p.c"
    direct.configure(
        b=command("./p", sources="p.c", build=build, regions=True, matrix={"cc": ["gcc", "clang"]})
    )
    direct.run()
    tasks, locks = (direct.table("regions", parallelism=threads) for threads in "12")
    assert [float(row["wall_s"]) - float(row["sync_s"]) >= 0.2 for row in tasks] == [True] * 2
    assert [0 < float(row["lock_s"]) < float(row["sync_s"]) for row in locks] == [True] * 2


def test_two_ranks_under_mpirun(direct):
    needs("mpicc", "mpirun", "addr2line")
    shutil.copytree(REPOSITORY / "examples", direct.folder / "examples")
    direct.environment |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_btl": "self,vader",
    }
    outcome = direct.run("--configfile", "examples/mpi-openmp/campaign.yaml")
    (row,) = direct.table("regions", threads="2", location=pragma_lines()[0])
    assert (row["ranks"], row["parallelism"], float(row["instances"])) == ("2", "2", 20)
    assert "at 2x2 (ranks x threads), weak scaling is" in outcome.output


def test_a_missing_compiler_says_what_to_install(direct):
    direct.configure(b=command("/bin/true", regions=True, env={"PATH": "/nowhere"}))
    assert "install gcc or clang" in direct.run(expect=1).output


def test_nsight_profiles_chosen_cells_apart_from_the_timed_runs(direct):
    """With a stand-in for ncu, which prints a profile in its long CSV form."""
    rows = '"ID","Process ID","Process Name","Kernel Name","Metric Name","Metric Unit","Metric Value"\n'
    rows += "".join(f'"{i}","1","p","k<a, b>","Duration","usecond","1,00{i}.0"\n' for i in range(3))
    direct.write("bin/ncu", f"#!/bin/sh\ncat <<'END'\n==PROF== Connected\n{rows}END\n").chmod(0o755)
    direct.environment["PATH"] = f"{direct.folder}/bin:{direct.environment['PATH']}"
    direct.configure(b=command("true", matrix={"n": [1, 2]}, profile={"n": 2}))
    assert len(direct.run().measured) == 3
    (row,) = direct.table("profiles")
    assert (row["n"], row["kernel_name"], row["launches"], float(row["value"]), row["unit"]) == (
        "2",
        "k<a, b>",
        "3",
        0.001001,
        "s",
    )
    assert len(direct.table("samples", metric="wall")) == 2
    direct.run("report")
    assert direct.table("profiles") == [row]
