"""Running one program: what it printed, how it ended, and that nothing is left of it."""

import itertools
import os
import sys

import psutil
import pytest

from kernelsweep.measure import process
from kernelsweep.model.sample import KEPT_BYTES


def shell(script, timeout_s=60, **options):
    return process.run(["sh", "-c", script], os.environ, timeout_s, **options)


def test_output_is_kept_byte_for_byte():
    done = shell(r"printf 'a\377\r\n\0'; printf oops >&2; exit 3")
    assert done.stdout.encode(errors="surrogateescape") == b"a\xff\r\n\0"
    assert (done.stderr, done.exit, done.timed_out) == ("oops", 3, False)


def test_a_flood_keeps_whole_lines_from_both_ends():
    lines = shell("seq 1000000 3000000").stdout.splitlines()
    (gap,) = [index for index, line in enumerate(lines) if "left out" in line]
    assert list(map(int, lines[:gap])) == list(range(1000000, 1000000 + gap))
    assert list(map(int, lines[:gap:-1])) == list(range(3000000, 3000001 - len(lines) + gap, -1))
    assert len(lines) * 8 < 2 * KEPT_BYTES + 100


@pytest.mark.parametrize(
    ("ending", "timed_out"), [("true", False), ("sleep 1000", True), ("yes >&2", True)]
)
def test_no_process_is_left_behind(ending, timed_out):
    daemon = "(setsid sh -c 'sleep 1000 & echo $$ $!; touch ready; wait' &)"
    script = (
        f"cd $(mktemp -d); sleep 1000 & echo $!; {daemon}; until [ -e ready ]; do :; done; {ending}"
    )
    # However slow the machine, the time limit must strike after the daemon has started.
    for timeout_s in (0.5 * 4**i for i in itertools.count()) if timed_out else [600]:
        done = shell(script, timeout_s=timeout_s)
        if len(done.stdout.split()) == 3:
            break
    assert done.timed_out == timed_out
    assert [psutil.pid_exists(int(pid)) for pid in done.stdout.split()] == [False] * 3


def test_peak_memory_is_the_programs_own():
    ballast = bytearray(b"x") * 200_000_000
    assert shell("true").peak_memory_bytes < len(ballast) / 10
    done = process.run([sys.executable, "-c", "x = bytearray(b'x') * 100_000_000"], os.environ, 60)
    assert 100e6 < done.peak_memory_bytes < 150e6


def test_pinning():
    cpu = max(os.sched_getaffinity(0))
    assert shell("grep Cpus_allowed_list /proc/self/status", cpus=[cpu]).stdout.split()[1] == str(
        cpu
    )
