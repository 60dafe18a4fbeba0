"""A higher goal adds rounds to those stored."""

import signal

import pytest

from project import command, wait_until

# Each side's time is 100 ms, give or take 1%, and the same for the same round.
NOISY = "RANDOM=$((KERNELSWEEP_ROUND * 7919 + {side})); echo t: $((99000 + RANDOM % 2000)) us"
PAIR = {
    "matrix": {"side": [1, 2]},
    "compare": "side",
    "metrics": {"t": r"t: (?P<value>\S+) (?P<unit>\S+)"},
}


def samples(folder, benchmark="b"):
    rows = folder.table("samples", benchmark=benchmark, metric="wall", side="1")
    return [(int(row["round"]), row["value"], row["source"]) for row in rows]


def adds_rounds(direct, **settings):
    before = samples(direct)
    direct.configure(b=command(NOISY, **PAIR | settings))
    assert direct.run().measured == ["b"]
    after = samples(direct)
    assert len(after) > len(before) and after[: len(before)] == before
    assert [row[0] for row in after] == list(range(len(after)))
    assert direct.table("comparisons", metric="t")[0]["rounds"] == str(len(after))
    assert direct.table("history") == []
    assert direct.run().measured == []
    return after


def test_more_rounds_more_budget_and_a_smaller_margin(direct):
    direct.configure(b=command(NOISY, rounds=3, **PAIR))
    direct.run()
    assert len(adds_rounds(direct, rounds=6)) == 6
    adds_rounds(direct, budget=600, matrix={"side": [2, 1]})
    assert direct.table("comparisons", metric="t")[0]["verdict"] == "equivalent"
    direct.configure(b=command(NOISY, 6000, **PAIR))
    assert direct.run().measured == []  # it is decided
    adds_rounds(direct, budget=600, margin="0.3%")
    stored = adds_rounds(direct, rounds=400)
    assert len({source for *_, source in stored}) == 5
    for row in direct.table("samples", metric="t", side="1")[
        ::50
    ]:  # no cell took another's samples
        (file,) = (
            a for a in direct.attempts() if any(s.get("round") == int(row["round"]) for s in a)
        )
        index = [cell["axes"]["side"] for cell in file[0]["cells"]].index("1")
        (sample,) = (
            s for s in file if (s.get("round"), s.get("cell")) == (int(row["round"]), index)
        )
        assert sample["stdout"] == f"t: {float(row['value']) * 1e6:.0f} us\n"
    direct.run("report")
    assert samples(direct) == stored


def test_a_larger_campaign_keeps_every_round_and_every_verdict(direct):
    same = command("echo t: 10.000 ms", 600, **PAIR)
    direct.configure(b=same)
    direct.run()
    before = samples(direct)
    direct.configure(b=same, c=same)
    assert direct.run().measured == ["c"]
    direct.configure(b=same, c=same | {"matrix": {"side": [1, 2], "n": list(range(12))}})
    direct.run()
    assert len(samples(direct)) > len(before) and samples(direct)[: len(before)] == before
    assert {row["verdict"] for row in direct.table("comparisons", metric="t")} == {"equivalent"}


@pytest.mark.parametrize("why", ["remeasure", "another input", "damage"])
def test_what_starts_afresh(direct, why):
    direct.write("input", "1")
    direct.configure(b=command(NOISY, rounds=2, sources="input", **PAIR))
    direct.run()
    (first,) = direct.raw()
    direct.configure(b=command(NOISY, rounds=4, sources="input", **PAIR))
    if why != "remeasure":
        direct.write("input" if why == "another input" else first, "2")
    direct.run(*["--config", "remeasure=b"] * (why == "remeasure"))
    assert len(samples(direct)) == 4 and str(first) not in {
        source for *_, source in samples(direct)
    }


def test_a_long_job_that_is_stopped_keeps_its_whole_rounds(project):
    project.edit("measure/group.py", "WORTH_KEEPING_S = 60", "WORTH_KEEPING_S = 0.001")
    again = "os.kill(os.getpid(), 15)"  # as a killed Snakemake's other threads do
    project.edit(
        "measure/group.py", "except SystemExit:", f"except SystemExit:\n            {again}"
    )
    script = "if [ $KERNELSWEEP_ROUND = 3 ] && mkdir waiting; then sleep 600; fi; " + NOISY
    project.configure(b=command(script, rounds=6, **PAIR))
    running = project.start()
    wait_until((project.folder / "waiting").exists)
    running.send_signal(signal.SIGKILL)
    running.communicate()
    wait_until(lambda: any(path.suffix == ".jsonl" for path in project.raw()), seconds=60)
    project.run()
    assert [[line["round"] for line in lines[1:-1:2]] for lines in project.attempts()] == [
        [0, 1, 2],
        [3, 4, 5],
    ]
    assert len(samples(project)) == 6
