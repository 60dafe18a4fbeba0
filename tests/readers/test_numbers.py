"""Numbers in any locale, and their units."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep.model.metric import MetricRule
from kernelsweep.readers.quantities import quantity

LOCALES = [("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("\u202f", ","), ("'", ".")]
NUMBERS = st.builds(
    lambda n, places: Decimal(n).scaleb(-places), st.integers(0, 10**9), st.integers(0, 4)
)
ROW = [MetricRule("t", r"^(?P<row>\w+): (?P<value>.+) s$", unit="s")]


def printed(number, locale):
    return f"{number:,f}".translate({ord(","): locale[0], ord("."): locale[1]})


def values(read, texts, **rules):
    log = read("".join(f"{i}: {text} s\n" for i, text in enumerate(texts)), metrics=ROW, **rules)
    return log.problem or [run.values[0].number for run in log.runs]


@given(st.sampled_from(LOCALES), st.lists(NUMBERS, min_size=1, max_size=5), st.integers(0, 5))
def test_one_clear_number_or_the_key_settles_a_whole_file(read, locale, numbers, at):
    texts = [printed(number, locale) for number in numbers]
    assert values(read, texts, decimal=locale[1]) == list(map(float, numbers))
    numbers.insert(at, Decimal("7.25"))
    assert values(read, [printed(n, locale) for n in numbers]) == list(map(float, numbers))
    table = "v;time (s)\n" + "".join(f"a;{printed(n, locale)}\n" for n in numbers)
    assert [run.values[0].number for run in read(table).runs] == list(map(float, numbers))


def test_without_evidence_it_asks(read):
    assert "Say `decimal: comma` or `decimal: point`" in values(read, ["11,790"])
    assert "'1,234' could be" in values(read, ["1,5", "2.5", "1,234"])
    assert values(read, ["12.345"]) == [12.345]


def test_a_shells_locale_is_not_taken_for_the_programs(read):
    rules = [MetricRule("own", r"own (\S+)"), MetricRule("real", r"real (\S+)")]
    (run,) = read("own 12.345\nreal 1m2,500s\n", metrics=rules).runs
    assert [value.number for value in run.values] == [12.345, 62.5]
    assert "'12.345' could be" in read("own 12.345\nreal 12,5\n", metrics=rules).problem


UNITS = {
    "ns": (1e-9, "s"), "usec": (1e-6, "s"), "Milliseconds": (1e-3, "s"), "secs": (1, "s"), "min": (60, "s"),
    "kB": (1e3, "B"), "MiB": (2**20, "B"), "GB/s": (1e9, "B/s"), "MiB/ms": (2**20 * 1e3, "B/s"),
    "Mevents/min": (1e6 / 60, "1/s"), "GHz": (1e9, "1/s"), "uss": (1, "uss"), "mss": (1, "mss"),
}  # fmt: skip


@given(NUMBERS, st.sampled_from(sorted(UNITS)), st.sampled_from(["{}", "[{}]", "({})", "{},"]))
def test_a_unit_scales_the_number_and_its_last_digit(number, unit, style):
    scale, base = UNITS[unit]
    step = 10.0 ** number.as_tuple().exponent
    for found in (
        quantity("x", f"{number:f}", style.format(unit)),
        quantity("x", f"{number:f}{unit}"),
    ):
        assert found.metric.unit == base
        assert (found.number, found.resolution) == pytest.approx(
            (float(number) * scale, step * scale)
        )


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59999), st.sampled_from(".,"))
def test_clocks(hours, minutes, ms, mark):
    seconds = f"{ms // 1000:02}{mark}{ms % 1000:03}"
    for text in (f"{hours}:{minutes:02}:{seconds}", f"{60 * hours + minutes}m{seconds}s"):
        assert quantity("x", text).number == pytest.approx(3600 * hours + 60 * minutes + ms / 1000)
