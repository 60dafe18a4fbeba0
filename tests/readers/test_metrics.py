"""Reading a user's output."""

import pytest

from kernelsweep.model.failure import Cause, Unreadable
from kernelsweep.model.metric import MetricRule, Reading
from kernelsweep.model.sample import Finished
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


def read(stdout, stderr="", check=None, **rule):
    process = Finished(0, False, 1.0, 0.5, 9, stdout, stderr)
    run = read_sample(Reading(rules=[MetricRule("x", **rule)], check=check), process, {"n": "1+1"})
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
    assert taken == pytest.approx([0.009, 0.002, 0.005, 0.017])
    assert read("", "took 3\n", pattern=r"took (\d+)$", unit="min") == 180
    assert read("time: 1 s for 1+1", pattern=PATTERN, check="for {n}$") == 1


def test_json_among_other_output():
    output = '[INFO] start\n{\n "runs": [\n  {"t": 4},\n  {"t": 2.50}\n ]\n}\ndone\n'
    assert read(output, json="runs[1].t", unit="ms") == 0.0025
    assert read('{"t": 1}\n{"other": 3}\n{"t": 2}\n', json="t") == 2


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
        ("time: 1 fortnight", "the unit 'fortnight' is unknown"),
    ],
)
def test_what_cannot_be_read_says_why(output, reason):
    with pytest.raises(Unreadable, match=reason):
        read(output, pattern=PATTERN)
