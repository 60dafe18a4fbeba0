"""`compare` over several axes, and `find: best`, on real programs."""

import re

import pytest

from project import command, needs

WORK = {"work": r"work: (?P<value>\S+) (?P<unit>\S+)"}
PRINT = "echo work: $(( {a} * 100 + {b} )).000 ms"


def test_several_axes_form_one_group(direct):
    matrix = {"a": [1, 2], "b": [0, 50], "c": ["x", "y"]}
    direct.configure(
        b=command(f"{PRINT} {{c}}", 60, matrix=matrix, compare=["a", "b"], metrics=WORK)
    )
    ended = direct.run()
    assert ended.measured == ["b", "b"]
    rows = direct.table("comparisons", metric="work", c="x")
    assert {row["baseline"] for row in rows} == {"a=1, b=0"}
    assert {row["candidate"]: float(row["ratio"]) for row in rows} == pytest.approx(
        {"a=1, b=50": 1.5, "a=2, b=0": 2, "a=2, b=50": 2.5}
    )
    assert "a=1, b=0 wins in all 2 groups" in ended.output


def test_a_search_goes_on_past_cells_that_do_not_build_or_run(direct):
    direct.writes_figures = True
    needs("cc")
    direct.write(
        "k.c",
        """
        #include <stdio.h>
        _Static_assert(A != 4, "no such tile");
        int main(void) { printf("work: %d.000 ms\\n", A * 100 + B); return A * B == 60; }
        """,
    )
    search = command(
        "./k", 60, sources="k.c", build="cc -DA={a} -DB={b} k.c -o k", metrics=WORK, find="best",
        matrix={"a": [4, 3, 1, 2], "b": [20, 0, 10]},
    )  # fmt: skip
    direct.configure(b=search)
    ended = direct.run()
    assert ended.built == 0  # the search makes them
    best = direct.table("best")
    assert [(row["a"], row["b"], row["tied"]) for row in best[:2]] == [
        ("1", "0", "True"),
        ("1", "10", "False"),
    ]
    assert [float(row["ratio"]) for row in best] == pytest.approx(
        [1, 1.1, 1.2, 2, 2.1, 2.2, 3, 3.1]
    )
    assert int(best[-1]["rounds"]) <= 3
    failed = direct.table("cells", status="failed")
    assert ["no such tile" in row["reason"] for row in failed] == [True] * 3 + [False]
    (gain,) = direct.table("comparisons", metric="work")
    assert (gain["baseline"], gain["candidate"]) == ("a=3, b=0", "a=1, b=0")
    assert (gain["verdict"], float(gain["ratio"])) == ("faster", pytest.approx(1 / 3))
    assert "The best of 8 is a=1, b=0 (work 100 ms)" in ended.output
    assert re.search(r"each axis alone explains: a 9\d%\.", ended.output)
    assert (direct.folder / "results/figures/b.metrics.svg").exists()
    assert direct.run().measured == []


def test_a_larger_budget_reaches_more_cells_and_keeps_the_rounds(direct):
    search = command(
        f"sleep 0.02; {PRINT}",
        matrix={"a": [3, 2, 1], "b": list(range(0, 100, 10))},
        metrics=WORK,
        find="best",
    )
    direct.configure(b=search)
    assert "The budget reached 8 of 30 cells (27%)" in direct.run().output
    assert len(direct.table("cells", status="skipped")) == 22
    first = direct.table("samples", metric="work")
    direct.configure(b=search | {"budget": 120})
    assert "The best of 30 is a=1, b=0" in direct.run().output
    assert direct.table("samples", metric="work", round="0") == first


def test_identical_cells_are_a_tie(direct):
    matrix = {"a": [1], "b": [0], "c": list("wxyz")}
    direct.configure(b=command(f"{PRINT} {{c}}", 60, matrix=matrix, metrics=WORK, find="best"))
    assert "A tie among 4 of 4" in direct.run().output
    assert {row["tied"] for row in direct.table("best")} == {"True"}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"run": "exit 3"}, "exit status 3"),
        ({"check": "work: 1"}, "a=2: wrong answer"),
        ({"metrics": {"x": r"work: (?P<value>\d+)"}}, "say which way is better"),
    ],
)
def test_a_search_fails_with_no_result_a_wrong_answer_or_no_direction(direct, more, message):
    search = command(PRINT, 60, matrix={"a": [1, 2], "b": 0}, metrics=WORK, find="best")
    direct.configure(b=search | more)
    assert message in direct.run(expect=1).output


@pytest.mark.parametrize(
    ("name", "is_tight"), [("x", True), ("{a}", True), ("{a}-{b}", True), ("x", False)]
)
def test_a_search_traces_fewer_cells_only_if_pressed_and_all_read_alike(direct, name, is_tight):
    """The build and the run each read a file outside the sources, which the axes may select."""
    if is_tight:  # without a budget that a busy machine would run out of
        direct.at_python_start("import kernelsweep.measure.coverage as c; c.AMPLE_BUDGET_S = 99")
    axes = {"a": list(range(1, 7)), "b": list(range(6))}
    names = {name.format(a=a, b=b) for a in axes["a"] for b in axes["b"]}
    for file in (f"{kind}/{one}" for kind in ("built", "run") for one in names):
        direct.write(file, "1")
    direct.write("source", "")
    search = command(
        f'cat "{direct.folder}/run/{name}" >/dev/null; echo >>"{direct.folder}/runs"; {PRINT}',
        600, matrix=axes, metrics=WORK, find="best", sources="source",
        build=f'cat "{direct.folder}/built/{name}" >made; : {{a}} {{b}}',
    )  # fmt: skip
    direct.configure(b=search)
    direct.run()
    header, *samples, _ = direct.attempts()[0]
    read = {path for observed in header["observed"] for path in observed["read"]}
    assert {f"{kind}/{one}" for kind in ("built", "run") for one in names} <= read
    spare_runs = len((direct.folder / "runs").read_text()) - len(samples)
    assert (spare_runs < 36) == (name == "x" and is_tight)


@pytest.mark.parametrize(("times", "best"), [(["5.000", "0", "4.000"], "4.000"), ([2, 0, 1], "0")])
def test_a_time_of_zero_is_doubted_and_wins_only_under_a_coarse_timer(direct, times, best):
    search = command("echo work: {t} ms", 1, matrix={"t": times}, metrics=WORK, find="best")
    direct.configure(b=search)
    assert f"with t={times[1]}, the time is 0" in direct.run().output
    ranked = direct.table("best")
    assert (ranked[0]["t"], max(float(row["ratio"]) for row in ranked) < 10) == (best, True)
