"""Ranks under real launchers on this machine. Each says for itself where it ran."""

import os
import platform
import re

import pytest

from kernelsweep.backends.cpus import cpus_by_preference
from project import MPI_AS_ROOT, WHERE, command, needs

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
FIRST, SECOND, *_ = (*cpus_by_preference(), None)


@pytest.fixture
def ranks(direct):
    needs("mpirun.openmpi", "cc")
    direct.environment |= MPI_AS_ROOT
    direct.write("where.sh", WHERE)
    return direct


def listed(*cpus):
    return ",".join(map(str, sorted(cpus)))


@pytest.mark.parametrize("launcher", ["mpirun.openmpi", "mpiexec.mpich"])
def test_each_rank_gets_its_own_cpus(ranks, launcher):
    needs(launcher)
    run = f"{launcher} -np {{ranks}} sh where.sh seen.{{ranks}}.{{threads}}"
    matrix = {"ranks": [1, 2], "threads": [1, 2]}
    ranks.configure(b=command(run, matrix=matrix, exclude={"ranks": 2, "threads": 2}))
    ranks.run()
    wanted = {"1.1": [[FIRST]], "1.2": [[FIRST, SECOND]], "2.1": [[FIRST], [SECOND]]}
    for cell, cpus in wanted.items():
        seen = {
            line.split()[1] for line in (ranks.folder / f"seen.{cell}").read_text().splitlines()
        }
        assert seen == {listed(*own) for own in cpus}
    recorded = [
        (place["rank"], place["node"], place["cpus"])
        for attempt in ranks.attempts()
        if attempt[0]["cells"][0]["ranks"] == 2
        for place in attempt[1]["places"]
    ]
    assert recorded == [(0, platform.node(), [FIRST]), (1, platform.node(), [SECOND])]


def test_ranks_that_only_the_command_counts_divide_the_cpus(ranks):
    ranks.configure(b=command("mpirun -np 2 sh where.sh seen"))
    ranks.run()
    first, second = (row["rank_cpus"] for row in ranks.table("placement"))
    assert first != second


def test_an_openmp_runtime_that_binds_its_threads_sees_the_ranks_cpus_alone(ranks):
    ranks.write(
        "p.c",
        """
        #include <omp.h>
        #include <stdio.h>
        int main(void) { int cpu; omp_get_place_proc_ids(0, &cpu); printf("%d of %d\\n", cpu, omp_get_num_places()); }
        """,
    )
    settings = {"sources": "p.c", "build": "gcc -fopenmp -o p p.c", "ranks": 2, "threads": 1}
    ranks.configure(b=command("mpirun ./p", env={"OMP_PROC_BIND": "true"}, **settings))
    ranks.run()
    assert set(ranks.attempts()[0][1]["stdout"].splitlines()) == {f"{FIRST} of 1", f"{SECOND} of 1"}


def test_a_wrong_placement_fails_its_cell(ranks):
    busy = "awk 'BEGIN { for (i = 0; i < 1e6; ++i); }'"
    ranks.configure(
        shared=command(f"mpirun taskset -c {FIRST} {busy}", ranks=2, threads=1),
        allowed=command(
            f"mpirun taskset -c {FIRST} {busy}", ranks=2, threads=1, oversubscribe=True
        ),
        narrow=command("mpirun --bind-to hwthread true", ranks=1, threads=2),
        fewer=command("mpirun -np 1 true", ranks=2, threads=1),
    )
    ranks.run(expect=1)
    reasons = {row["benchmark"]: row["reason"] for row in ranks.table("cells")}
    assert reasons["shared"].startswith(f"ranks 0 and 1 share CPU {FIRST} of ")
    assert reasons["allowed"] == ""
    assert "for 2 threads" in reasons["narrow"]
    assert reasons["fewer"] == "1 rank ran, but `ranks` is 2"
    assert {row["benchmark"] for row in ranks.table("samples")} == {"allowed"}


HYBRID = """
    #include <mpi.h>
    #include <omp.h>
    int main(int count, char** words) { MPI_Init(&count, &words); omp_get_wtime(); return MPI_Finalize(); }"""


def test_a_newcomers_slips_are_named(ranks):
    needs("mpicc.mpich", "mpicc.openmpi")
    ranks.write("p.c", HYBRID)
    build = "mpicc.openmpi -fopenmp -o open p.c && mpicc.mpich -fopenmp -o other p.c"
    two = {"sources": "p.c", "build": build, "ranks": 2, "threads": 1}
    ranks.configure(
        right=command("mpiexec.mpich -np 2 ./other", **two),
        mixed=command("mpirun.openmpi ./other", **two),
        unlaunched=command("./open", **two),
        overridden=command("OMP_NUM_THREADS=2 mpirun.openmpi ./open", **two),
        misspelt=command("mpirun.openmpi ./opne", **two),
        threadless=command("mpirun.openmpi ./open", sources="p.c", build=build, ranks=1),
    )
    assert "so with 1 rank each ran" in ranks.run(expect=1).output
    reasons = {row["benchmark"]: row["reason"] for row in ranks.table("cells")}
    assert reasons["right"] == reasons["threadless"] == ""
    assert "each of 2 ranks ran as an MPI program of its own" in reasons["mixed"]
    assert reasons["unlaunched"] == "1 rank ran, but `ranks` is 2"
    assert "for 2 threads" in reasons["overridden"]
    assert re.match(r"exit status \d+: .*could not access or execute", reasons["misspelt"])


def test_a_static_program_is_doubted(ranks):
    ranks.write("p.c", "int main(void) {}")
    ranks.configure(b=command("mpirun ./p", sources="p.c", build="cc -static -o p p.c", ranks=2))
    assert "no rank reported where it ran" in ranks.run().output


def test_the_nodes_of_a_graph_ask_for_none(direct):
    direct.configure(
        graph=command("echo {nodes}", matrix={"nodes": 1000}),
        job=command("true", matrix={"nodes": 2}),
        few=command("true", nodes="2*{n}", ranks=3, matrix={"n": 2}),
    )
    direct.run()
    assert [row["reason"].split(",")[0] for row in direct.table("cells")] == [
        "",
        "needs 2 nodes",
        "4 nodes need at least as many ranks",
    ]
