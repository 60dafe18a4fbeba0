"""A user's program under the OMPT tool and under Nsight Compute."""

import shutil

import pytest

from project import MPI_AS_ROOT, REPOSITORY, command, needs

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
    first, second, nested, _ = pragma_lines()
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
    direct.environment |= MPI_AS_ROOT
    example = (EXAMPLE / "campaign.yaml").read_text()
    direct.write("config/config.yaml", example.replace("budget: 3", "budget: 0"))
    direct.writes_figures = True
    outcome = direct.run()
    (row,) = direct.table("regions", ranks="2", threads="1", location=pragma_lines()[0])
    assert (row["parallelism"], float(row["instances"])) == ("1", 20)
    assert f"the ranks are out of balance in {pragma_lines()[3]}: rank 1 takes" in outcome.output
    assert "needs 2 nodes, and jobs here get 1; run it with --profile slurm" in outcome.output


def regions_of(direct, source, run="./p", compilers=("gcc", "clang")):
    """For each compiler, the rows."""
    needs(*compilers, "addr2line")
    direct.write("p.c", source)
    settings = {"sources": "p.c", "build": "{cc} -g -O2 -fopenmp -o p p.c", "regions": True}
    direct.configure(b=command(run, matrix={"cc": list(compilers)}, **settings))
    direct.run()
    return [direct.table("regions", cc=compiler) for compiler in compilers]


@pytest.mark.parametrize("wait", ["taskwait", "taskwait depend(in: x)"])
def test_a_task_that_waits_for_another_does_no_work(direct, wait):
    source = f"""
        #include <unistd.h>
        int main(void) {{
          _Pragma("omp parallel num_threads(2)") _Pragma("omp single") _Pragma("omp task") {{
            _Atomic int begun = 0; int x;
            _Pragma("omp task shared(begun) depend(out: x)") begun = 1, usleep(600000);
            while (!begun) {{}}
            _Pragma("omp {wait}")
          }}
        }}"""
    for (row,) in regions_of(direct, source):  # one of the two threads waits throughout
        assert 0.35 < float(row["sync_s"]) / float(row["wall_s"]) < 0.55


FORKS = """
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    __attribute__((noinline)) void step(void) { _Pragma("omp parallel num_threads(1)") usleep(100000); }
    int main(int count, char** words) {
      for (int i = 0; i < 4; ++i) step();
      for (int child = 1; child < count; ++child) {
        if (!fork()) step(), child == 1 ? exit(0) : _exit(0);
        wait(0);
      }
      step();
    }"""


@pytest.mark.parametrize(
    ("run", "instances"), [("./p two children", 7), ("./p; ./p", 10), ("./p & ./p & wait; ./p", 10)]
)
def test_processes_in_turn_add_up_and_those_side_by_side_do_not(direct, run, instances):
    ((row,),) = regions_of(direct, FORKS, run, ["gcc"])
    assert (float(row["instances"]), row["rank_wait_s"]) == (instances, "")
    assert float(row["wall_s"]) >= instances / 10


def test_a_scan_and_a_conditional_lastprivate_give_their_right_answers(direct):
    source = """
        int sums[1000], last;
        __attribute__((noinline)) void find(void) {
          _Pragma("omp for lastprivate(conditional: last) schedule(dynamic)")
          for (int i = 0; i < 1000; ++i) if (i % 7 == 0) last = i;
        }
        int main(void) {
          int sum = 0;
          _Pragma("omp parallel for reduction(inscan, +: sum) num_threads(3)")
          for (int i = 0; i < 1000; ++i) { sum += i; _Pragma("omp scan inclusive(sum)") sums[i] = sum; }
          _Pragma("omp parallel num_threads(3)") find();
          for (int i = 0; i < 1000; ++i) if (sums[i] != i * (i + 1) / 2) return 1;
          return last != 994;
        }"""
    assert len(regions_of(direct, source, compilers=["gcc"])[0]) == 2


def test_a_nested_region_is_one_in_each_function_that_inlines_it(direct):
    source = """
        volatile int sink;
        static inline __attribute__((always_inline)) void ask(void) { _Pragma("omp parallel") ++sink; }
        __attribute__((noinline)) void update(void) { ask(); ask(); ask(); ++sink; }
        __attribute__((noinline)) void invert(void) { ask(); --sink; }
        int main(void) { _Pragma("omp parallel num_threads(1)") update(), invert(); }"""
    for rows in regions_of(direct, source):
        nested = {
            r["region"]: (r["location"], float(r["instances"])) for r in rows if r["level"] == "1"
        }
        assert nested == {"update": ("p.c:3", 3), "invert": ("p.c:3", 1)}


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


def test_regions_are_set_against_the_timer_of_their_own_run(direct):
    """The timed runs say that they take far longer than the profiled one, and all start slowly."""
    source = r"""
        #include <omp.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) {
          usleep(300000);
          const double start = omp_get_wtime();
          _Pragma("omp parallel") if (!omp_get_thread_num()) usleep(400000);
          printf("solve %f s\n", getenv("OMP_TOOL") ? omp_get_wtime() - start : 100.0);
        }"""
    needs("gcc", "addr2line")
    direct.write("p.c", source)
    settings = {
        "sources": "p.c", "build": "gcc -g -fopenmp -o p p.c", "regions": True, "oversubscribe": True,
        "matrix": {"threads": [1, 2]}, "compare": "threads", "metrics": {"solve": r"solve (?P<value>\S+) (?P<unit>s)"},
    }  # fmt: skip
    direct.configure(b=command("./p", **settings), one=command("OMP_NUM_THREADS=1 ./p", **settings))
    assert "with threads=2, its parallel regions ran on 1 thread" in direct.run().output
    (row,) = direct.table("scaling", benchmark="b", address="(program)", threads="2")
    (region,) = direct.table("regions", benchmark="b", threads="2")
    share = float(row["imbalance_percent"]) / 100
    assert share > 0.1  # a half, less on a busy machine; against the timed runs, 0.002
    assert float(region["global_speedup"]) == pytest.approx(1 / (1 - share), rel=0.1)
