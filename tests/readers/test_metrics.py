"""Reading a user's output."""

import json
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep.analysis.breakdown import breakdown
from kernelsweep.model.failure import Cause, Unreadable
from kernelsweep.model.metric import Metric, MetricRule, Reading
from kernelsweep.model.results import CellResult
from kernelsweep.model.sample import Finished
from kernelsweep.readers.builtin import read_timings
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.reading import read_sample

PATTERN = r"time: (?P<value>\S+) (?P<unit>\S+)"


@pytest.mark.parametrize(
    ("number", "unit", "value", "base", "resolution"),
    [
        ("12", "[msec]", 0.012, "s", 1e-3),
        ("3159", "usec", 0.003159, "s", 1e-6),
        ("1.50", "µs", 1.5e-6, "s", 1e-8),
        ("2", "Seconds", 2, "s", 1),
        ("1.5D-3", "s", 0.0015, "s", 1e-4),
        ("63.5 E-3", "s", 0.0635, "s", 1e-4),
        ("3,939.50", "ns", 3.9395e-6, "s", 1e-11),
        ("0,125", "s", 0.125, "s", 1e-3),
        ("5.1e+05", "sec^-1", 510000, "1/s", 1e4),
        ("2.5", "GFLOP/s", 2.5e9, "1/s", 1e8),
        ("7", "keys/ms", 7000, "1/s", 1000),
        ("3", "GiB/s", 3 * 2**30, "B/s", 2**30),
        ("4", "kB", 4000, "B", 1000),
    ],
)
def test_numbers_and_units(number, unit, value, base, resolution):
    found = quantity("x", number, unit)
    assert (found.number, found.metric.unit, found.resolution) == (value, base, resolution)
    assert found.metric.better == ("higher" if base.endswith("/s") else "lower")


@pytest.mark.parametrize(
    "unit",
    [
        "ns/day", "z/s", "MLUPS", "Mzones/sec", "years/day", "timesteps/s", "GUPS", "GTEPS", "Gbps", "fps",
        "cell updates per second", "GB/s/core", "atoms/(core*h)", "tau/Day", "steps s^-1", "IOPS", "ps/s",
    ],
)  # fmt: skip
def test_anything_per_time_is_a_rate_and_is_kept_as_typed(unit):
    found = quantity("time", "20", unit)
    assert (found.number, found.metric.unit, found.metric.better) == (20, unit, "higher")


@pytest.mark.parametrize(
    ("better", "names", "units"),
    [
        ("lower", "time solve_time latency_p99 elapsedMs time_per_step peak-memory time_per_day solve_ms wall_s",
         "hours/ns ms/ps bytes/element us/atom/step cycles/element cycles"),
        ("higher", "throughput readBandwidth GFLOPS rows_per_sec ns_per_day speedup ns/day events/sec MB/s"
         " throughput_MB_s bandwidth_gb_s copy_GiB_s", "1/min kHz bytes/cycle"),
        ("unknown", "x score error_rate time_saved throughput_loss ops phase_h req_s ns_day",
         "widgets steps loops % J count J/step s/day h/year ms/s"),
    ],
)  # fmt: skip
def test_the_direction_follows_from_the_unit_or_a_plain_name(better, names, units):
    assert {name: quantity(name, "1").metric.better for name in names.split()} == dict.fromkeys(
        names.split(), better
    )
    assert {
        unit: quantity("x", "1", unit).metric.better for unit in units.split()
    } == dict.fromkeys(units.split(), better)


@given(st.lists(st.integers(1, 999), min_size=1, max_size=9))
def test_a_median_is_the_median(times):
    printed = "".join(f"time: {time} s\n" for time in times)
    assert read(printed, pattern=PATTERN, take="median") == statistics.median(times)
    metrics = [Metric("total", "s"), Metric("part", "s", phase_of="total")]
    repeats = [{"total": time, "part": time / 4} for time in times]
    line = json.dumps({"kernelsweep": 1, "check": "", "repeats": repeats})
    assert [value.number for value in read_timings(line, metrics).values] == [
        statistics.median(times),
        statistics.median(times) / 4,
    ]
    rounds = CellResult(
        {}, metrics=metrics, values={"total": times, "part": [time / 4 for time in times]}
    )
    assert [row["seconds"] / statistics.median(times) for row in breakdown(rounds)] == [
        1,
        0.25,
        0.75,
    ]


def read(stdout, stderr="", check=None, **rule):
    process = Finished(0, False, 1.0, 0.5, 9, stdout, stderr)
    (run,) = read_sample(
        Reading(rules=[MetricRule("x", **rule)], check=check), process, {"n": "1+1"}, {}
    )
    if run.failure:
        assert run.failure.cause is Cause.UNREADABLE
        raise Unreadable(run.failure.reason)
    assert [value.metric.name for value in run.values] == ["x", "wall", "cpu_time", "peak_memory"]
    return run.values[0].number


def test_patterns():
    output = (
        "time: 9 ms\r\n\x1b[1mtime: \x1b[32m1\x1b[0m ms\r\n\udcff time: 5000 us\r\ntime: 2 ms\r\n"
    )
    taken = [
        read(output, pattern=PATTERN, take=take) for take in ("first", "last", "median", "sum")
    ]
    assert taken == pytest.approx([0.009, 0.002, 0.0035, 0.017])
    assert read("", "took 3\n", pattern=r"took (\d+)$", unit="min") == 180
    assert read("time: 1 s for 1+1", pattern=PATTERN, check="for {n}$") == 1


def test_json_among_other_output():
    output = '[INFO] start\n{\n "runs": [\n  {"t": 4},\n  {"t": 2.50}\n ]\n}\ndone\n'
    assert read(output, json="runs[1].t", unit="ms") == 0.0025
    assert read('{"t": 1}\n{"other": 3}\n{"t": 2}\n', json="t", take="last") == 2


def test_a_reader_by_name():
    output = (
        "EvtsPerSec[MatrixElems] (3)= ( 5.046764e+05     )  sec^-1\nTOTAL       :     7.3 sec\n"
    )
    assert read(output, reader="mg-check", metric="throughput") == 504676.4


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("one\ntwo\n", "nothing matches the pattern .* the output ends: one \\| two"),
        ("", "there was no output"),
        ("time: nan s\ntime: 1 s", "x is nan"),
        ("time: -nan s", "x is nan"),
        ("time: inf s", "x is inf"),
        ("time: 1e999999999999 s", "x is inf"),
        ("time: fast s", "'fast' is not a number"),
        ("time: 1,234 s", "could be a decimal point"),
    ],
)
def test_what_cannot_be_read_says_why(output, reason):
    with pytest.raises(Unreadable, match=reason):
        read(output, pattern=PATTERN)
