"""`fail_on` passes only on what it has seen to be no slower."""

import re

import pytest

from project import command

TIMES = {name: rf"{name}: (?P<value>\S+) ?(?P<unit>.*)" for name in ("read", "write")}


def gate(direct, old, new, expect, **settings):
    """`old` and `new` are what the two sides print."""
    for name, text in (("old", old), ("new", new)):
        direct.write(f"{name}.txt", text.replace("; ", "\n") + "\n")
    defaults = {"fail_on": "slower", "metrics": {"read": TIMES["read"]}}
    shape = {"matrix": {"side": ["old", "new"]}, "compare": "side"}
    direct.configure(b=command("cat {side}.txt", **shape | defaults | settings))
    return direct.run(expect=expect)


def verdicts(direct):
    return {row["metric"]: row["verdict"] for row in direct.table("comparisons", watched="True")}


def test_it_takes_the_rounds_that_a_verdict_needs_whatever_the_budget(direct):
    assert "[fail_on: slower]" in gate(direct, "read: 10.000 ms", "read: 30.000 ms", 1).output
    assert direct.table("comparisons", metric="read")[0]["rounds"] == "5"
    assert direct.run(expect=1).measured == []


def test_adding_the_gate_adds_rounds(direct):
    gate(direct, "read: 10.000 ms", "read: 10.000 ms", 0, fail_on=[])
    assert verdicts(direct) == {"read": "inconclusive"}
    assert gate(direct, "read: 10.000 ms", "read: 10.000 ms", 0).measured == ["b"]
    assert verdicts(direct) == {"read": "equivalent"}
    assert direct.run().measured == []


def test_every_named_metric_is_gated_and_in_the_findings(direct):
    sides = "read: 10.000 ms; write: 20.000 ms", "read: 10.000 ms; write: 60.000 ms"
    assert "FAILED b: new is slower" in gate(direct, *sides, 1, metrics=TIMES).output
    assert verdicts(direct) == {"read": "equivalent", "write": "slower"}
    ungated = gate(direct, *sides, 0, metrics=TIMES, fail_on=[])
    assert re.search(r"new is slower than old: 0.333\d*. \(.*\) as fast in write", ungated.output)
    assert "as fast in write" in direct.report


def test_a_phase_is_gated_only_as_the_headline(direct):
    sides = "read: 90.000 ms; write: 20.000 ms", "read: 90.000 ms; write: 60.000 ms"
    metrics = TIMES | {"write": {"pattern": TIMES["write"], "phase_of": "read"}}
    assert "but slower in write" in gate(direct, *sides, 0, metrics=metrics).output
    assert gate(direct, *sides, 1, metrics=metrics, headline="write").measured == []


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("0.00 s", "2.50 s", "up from zero, by at least 4"),
        ("0.00 s", "0.00 s", "the timer is too coarse"),
        ("0.01 s", "0.02 s", "the timer is too coarse"),
        ("-1.000 s", "5.000 s", "values of zero or more"),
        ("10.000 ms", "10.000 MB/s", "the units differ"),
    ],
)
def test_it_cannot_pass_blind(direct, old, new, why):
    failed = gate(direct, f"read: {old}", f"read: {new}", 1).output.partition("FAILED b: ")[2]
    assert why in failed
    assert direct.run(expect=1).measured == []


def test_a_named_metric_whose_unit_changes_is_not_dropped(direct):
    script = "echo read: 10.000 ms; echo write: 1.000 u$KERNELSWEEP_ROUND/s"
    direct.configure(b=command(script, rounds=2, metrics=TIMES))
    assert "write changes its unit from round to round" in direct.run(expect=1).output


def test_a_coarse_timer_that_rules_out_a_slowdown_passes(direct):
    gate(direct, "read: 100 ms", "read: 99 ms", 0)
    assert verdicts(direct) == {"read": "inconclusive"}
    gate(direct, "read: 100 ms", "read: 99 ms", 1, fail_on="inconclusive")


def test_it_does_not_pass_with_nothing_compared(direct):
    neither = {"read": {"pattern": TIMES["read"], "better": "neither"}}
    assert (
        "no metric was compared"
        in gate(direct, "read: 1 s", "read: 9 s", 1, metrics=neither).output
    )
    wide = {"matrix": {"threads": [1, 100_000]}, "compare": "threads", "fail_on": "slower"}
    direct.configure(b=command("true", **wide))
    assert "FAILED b threads=100000: it was skipped" in direct.run(expect=1).output


@pytest.mark.parametrize("unit", ["ns/day", "z/s", "MLUPS"])
def test_a_higher_rate_is_faster(direct, unit):
    gate(direct, f"read: 10.000 {unit}", f"read: 20.000 {unit}", 0)
    assert verdicts(direct) == {"read": "faster"}
    assert {(row["value"], row["unit"]) for row in direct.table("samples", metric="read")} == {
        ("10.0", unit),
        ("20.0", unit),
    }


@pytest.mark.parametrize("fail_on", [[], "slower"])
def test_an_unknown_direction_is_asked_for_and_the_answer_measures_nothing(direct, fail_on):
    sides, settings = (
        ("read: 10.000 widgets", "read: 20.000 widgets"),
        {"fail_on": fail_on, "budget": 60},
    )
    asked = gate(direct, *sides, 1, **settings).output
    assert '"better: higher"' in asked and "is slower" not in asked and "is faster" not in asked
    told = {"read": {"pattern": TIMES["read"], "better": "higher"}}
    assert gate(direct, *sides, 0, metrics=told, **settings).measured == []
    assert verdicts(direct) == {"read": "faster"}
