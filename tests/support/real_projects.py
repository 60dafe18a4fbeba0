"""Four kinds of real program. Each prints a number that comes from a file which its command does not name."""

import subprocess
import sys

from project import command, needs

WORK = {"work": r"work: (?P<value>\S+) (?P<unit>\S+)"}
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
ON_THIS_NODE = {f"OMPI_MCA_{part}": "^slurm" for part in ("ras", "plm", "ess")}
READS_A_FILE = """
    #include <stdio.h>
    int main(void) { int n; fscanf(fopen("static/size", "r"), "%d", &n); printf("work: %d ms\\n", n); }
    """
MPI = """
    #include <mpi.h>
    #include <stdio.h>
    int main(void) {
      int rank, n = 0;
      MPI_Init(NULL, NULL);
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      if (rank == 1 && fscanf(fopen("mpi/size", "r"), "%d", &n)) printf("work: %d ms\\n", n);
      MPI_Finalize();
    }
    """
CMAKE = """
    cmake_minimum_required(VERSION 3.16)
    project(work C)
    find_package(Work REQUIRED)
    add_executable(main main.c)
    target_compile_definitions(main PRIVATE WORK=${WORK})
    """
PACKAGE = "venv/lib/python{}.{}/site-packages/solver/__init__.py".format(*sys.version_info)
INPUTS = {
    "cmake": ("prefix/lib/cmake/Work/WorkConfig.cmake", "set(WORK {})"),
    "static": ("static/size", "{}"),
    "venv": (PACKAGE, "COST = {}"),
    "mpi": ("mpi/size", "{}"),
}


def set_input(folder, name, number):
    path, text = INPUTS[name]
    folder.write(path, text.format(number) + "\n")


def lay_out(folder):
    """Returns the benchmarks."""
    needs("cmake", "make", "cc", "mpicc", "mpirun")
    folder.write("cmake/CMakeLists.txt", CMAKE)
    folder.write(
        "cmake/main.c", '#include <stdio.h>\nint main(void) { printf("work: %d ms\\n", WORK); }'
    )
    folder.write("static/main.c", READS_A_FILE)
    folder.write("mpi/main.c", MPI)
    folder.write("script/main.py", "import solver; print('work:', solver.COST, 'ms')")
    for line in ("cc -static static/main.c -o static/main", "mpicc mpi/main.c -o mpi/main"):
        subprocess.run(line.split(), cwd=folder.folder, check=True)
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", folder.folder / "venv"], check=True
    )
    for name in INPUTS:
        set_input(folder, name, 1)
    settings = {"metrics": WORK, "budget": 60}  # so that a spare run fits on a slow machine too
    return {
        "cmake": command(
            "build/main",
            folder="cmake",
            sources="*",
            env={"CMAKE_PREFIX_PATH": str(folder.folder / "prefix")},
            build="cmake -B build && cmake --build build",
            **settings,
        ),
        "static": command("static/main", **settings),
        "venv": command("python script/main.py", setup=". venv/bin/activate", **settings),
        "mpi": command(
            "mpirun --oversubscribe -np 2 mpi/main", env=AS_ROOT | ON_THIS_NODE, **settings
        ),
    }


def shown(folder):
    rows = folder.table("samples", metric="work", round="0")
    return {row["benchmark"]: round(float(row["value"]) * 1000) for row in rows}
