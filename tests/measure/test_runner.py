"""Every sample starts alike, and its metrics see all that it gave."""

import os
import signal
import sys

import pytest

from kernelsweep.backends.cpus import cpus_by_preference
from kernelsweep.measure import process
from project import command
from real_projects import WORK, shown


def values(direct, metric="work"):
    return [float(row["value"]) for row in direct.table("samples", metric=metric)]


def test_each_sample_has_the_files_that_the_build_left(direct):
    direct.write("kept/a", "1")
    script = """
        test "$(cat kept/a built)" = 12; test -x built; test ! -e output
        mkdir -p output/deep; chmod 0 output; echo 3 >>built; chmod -x built; rm -r kept; touch kept
        """
    direct.configure(
        b=command(script, sources="kept", build="echo 2 >built; chmod +x built", rounds=3)
    )
    direct.run()
    assert direct.table("cells")[0]["rounds"] == "3"


def test_warmup_prepare_and_cleanup_are_run_in_order_and_not_timed(direct):
    steps = {key: f"echo -n {key[0]} >>log; echo work: 9 ms" for key in ("prepare", "cleanup")}
    direct.configure(
        b=command("echo -n R >>log; echo work: 1 ms", metrics=WORK, warmup=2, rounds=3, **steps)
    )
    direct.run()
    assert (direct.folder / "log").read_text() == "pRc" * (
        2 + 3 + 1
    )  # and one spare run, which is traced
    assert values(direct) == [0.001] * 3
    for key in steps:
        direct.configure(b=command("true", **{key: "echo no room >&2; false"}))
        assert f'exit status 1: no room | (in "{key}")' in direct.run(expect=1).output


def test_inputs_are_linked_and_never_copied(direct):
    direct.write("data/text", "work: 5 ms\n")
    direct.write("program.sh", "test -L data/text; cat data/text")
    direct.configure(
        b=command("sh -e program.sh", sources="program.sh", inputs="data/*", metrics=WORK, rounds=2)
    )
    direct.run()
    assert values(direct) == [0.005] * 2
    assert not list(direct.folder.glob("results/**/text"))


def test_a_metric_from_a_file_that_the_run_writes(direct):
    metrics = {"work": {"file": "out-{n}.json", "json": "t", "unit": "ms"}}
    script = """[ {n} = 2 ] || echo '{"t": {n}.5}' >out-{n}.json"""
    direct.write("out-2.json", '{"t": 99}')
    direct.configure(
        b=command(script, matrix={"n": [1, 2]}, metrics=metrics, cleanup="rm -f out-1.json")
    )
    assert "n=2: the run did not write out-{n}.json" in direct.run(expect=1).output
    assert values(direct) == [0.0015]


@pytest.mark.parametrize(
    ("pattern", "take", "expected"),
    [
        ("step", "sum", None),
        ("step", "median", None),
        ("step", "first", 1),
        ("step", "last", 100_000),
        ("early", "last", None),
    ],
)
def test_a_metric_sees_all_of_a_long_output_or_fails(direct, pattern, take, expected):
    script = "echo early 1 ms; seq 100000 | sed 's/.*/step & ms of the run/; 50000s/.*/early 2 ms/'"
    direct.configure(
        b=command(
            script, metrics={"work": {"pattern": pattern + r" (\d+)", "unit": "ms", "take": take}}
        )
    )
    output = direct.run(expect=not expected).output
    assert shown(direct).get("b") == expected
    assert ("the part that was not kept could count" in output) == (not expected)


def test_a_line_starts_after_a_carriage_return(direct):
    direct.configure(
        b=command(r"printf '50%%\r100%%\rwork: 2 ms\n'", metrics={"work": "^" + WORK["work"]})
    )
    direct.run()
    assert values(direct) == [0.002]


def test_the_shells_thread_count_holds_unless_the_campaign_has_one(direct):
    direct.environment |= {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "7"}
    script = "echo work: $OMP_NUM_THREADS$MKL_NUM_THREADS ms"
    direct.configure(
        shell=command(script, metrics=WORK),
        own=command(script, metrics=WORK, threads=3, oversubscribe=True),
    )
    direct.run()
    assert shown(direct) == {"shell": 17, "own": 33}


def test_no_signal_is_ignored_or_blocked():
    before = signal.signal(signal.SIGQUIT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    try:
        lines = process.run(
            ["grep", "-E", "SigIgn|SigBlk", "/proc/self/status"], os.environ, 60
        ).stdout
    finally:
        signal.signal(signal.SIGQUIT, before)
    assert [int(mask, 16) % 2**31 for mask in lines.split()[1::2]] == [0, 0]


def test_peak_memory_is_that_of_all_processes_together(monkeypatch, tmp_path):
    class Meter(process.MemoryMeter):
        def poll(self):
            """Lets the workers go once they have been seen together."""
            if self.peak_bytes > 400e6:
                (tmp_path / "seen").touch()
            return super().poll()

    monkeypatch.setattr(process, "MemoryMeter", Meter)
    hold = "import os, time; x = b'x' * 100_000_000\nwhile not os.path.exists('seen'): time.sleep(0.01)"
    script = f'for i in 1 2 3 4; do {sys.executable} -S -c "{hold}" & done; wait'
    assert (
        400e6
        < process.run(["sh", "-c", script], os.environ, 120, folder=tmp_path).peak_memory_bytes
        < 460e6
    )


def test_fast_cores_of_one_node_come_first_and_a_quota_counts(direct, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    for cpu, (core, node) in enumerate(zip("00123356", "00101111", strict=True)):
        direct.write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", core)
        direct.write(f"sys/devices/system/cpu/cpu{cpu}/node{node}", "")
    direct.write("sys/devices/cpu_atom/cpus", "6-7")
    assert cpus_by_preference(direct.folder) == [5, 2, 3, 1, 7, 6, 4, 0]
    direct.write("proc/self/cgroup", "0::/jobs/ours\n")
    direct.write("sys/fs/cgroup/jobs/ours/cpu.max", "max 100000")
    direct.write("sys/fs/cgroup/jobs/cpu.max", "350000 100000")
    assert cpus_by_preference(direct.folder) == [5, 2, 3]
