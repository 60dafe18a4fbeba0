"""`kernelsweep check-gpu`, with fewer and smaller cases."""

import pytest
from click.testing import CliRunner

from kernelsweep import cli
from kernelsweep.kernels.sort.sorters_cuda import CudaHybridSorter
from kernelsweep.stages import check_gpu
from kernelsweep.suites.overhead import sample_cuda

pytestmark = pytest.mark.usefixtures("own_cache", "gpu")
FEWER = {
    "VARIANTS": ["v2", "hybrid"],
    "DTYPES": ("int32",),
    "DISTRIBUTIONS": ("uniform", "skewed"),
    "CHECKED_COUNTS": (1, 1000),
    "TIMED_LOG2N": (10, 40),
    "REPEATS": 1,
    "PROCESSES": (("g g > t t~", "double", 20),),
}


@pytest.fixture
def run(monkeypatch):
    for name, value in FEWER.items():
        monkeypatch.setattr(check_gpu, name, value)
    monkeypatch.setattr(sample_cuda, "LAUNCHES", 2)

    def run():
        result = CliRunner().invoke(cli.main, ["check-gpu"], catch_exceptions=False)
        _, _, *rows = (line.split(" | ") for line in result.stdout.splitlines() if "|" in line)
        return result.exit_code, {(row[0][2:], row[1]): row[2:] for row in rows}

    return run


def test_one_table_has_every_kernel(run):
    status, rows = run()
    assert (status, len(rows)) == (0, 10)
    check, _, speed, shape = rows["sort hybrid", "2^10 int32, skewed"]
    assert (check, "x cupy.sort" in speed, "threads" in shape) == ("equals cupy.sort", True, True)
    assert rows["sort v2", "2^40 int32, uniform"][0] == "skipped: too large for this GPU"
    assert rows["`g g > t t~`", "20 events, double"][0] == "equals MadGraph's values"


def test_a_wrong_kernel_fails_its_rows_and_the_command(run, monkeypatch):
    run()
    monkeypatch.setattr(CudaHybridSorter, "sort", lambda *_: 1)
    status, rows = run()
    assert status == 1
    assert {kernel for (kernel, _), row in rows.items() if "FAILED" in row[0]} == {"sort hybrid"}
