"""The `python` suite, on files as users write them."""

import os
import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep.model.failure import WrongAnswer
from kernelsweep.suites.python import answers, timing
from kernelsweep.suites.python.axis_values import typed_value
from kernelsweep.suites.python.users_file import Call, UsersFile
from project import REPOSITORY, benchmark

VARIANTS = """
    import numpy as np
    from helper import FACTOR

    def arguments(n, rng):
        return rng.random(n)

    def plain(x):
        return x * FACTOR

    def rounded(x, n):
        print("chatter", end="")
        return np.exp(np.log(x)) * FACTOR * n / n

    def off_by_one(x):
        y = x * FACTOR
        y[-1] = 0
        return y

    def spoils(x):
        x *= FACTOR
        return x

    def raises(x):
        return x[len(x)]
"""


def python(compare="variant", file="mine.py", **matrix):
    return benchmark("python", compare, **matrix) | {"file": file}


def reasons(direct):
    return {row["variant"]: row["reason"] for row in direct.table("cells")}


def test_each_variant_is_checked_against_the_baseline(direct):
    direct.write("code/mine.py", VARIANTS)
    direct.write("code/helper.py", "FACTOR = 2")
    names = ["plain", "rounded", "off_by_one", "spoils", "raises"]
    direct.configure(b=python(file="code/mine.py", variant=names, n="1e2"))
    direct.run(expect=1)
    found = reasons(direct)
    assert (found["plain"], found["rounded"]) == ("", "")
    assert "against variant=plain, the result[99] is 0.0, not " in found["off_by_one"]
    assert "1 of 100 values differ" in found["off_by_one"]
    assert "argument 1[0] is" in found["spoils"]
    assert found["raises"].startswith("code/mine.py, line 25 (`return x[len(x)]`): IndexError")
    assert {row["variant"] for row in direct.table("samples")} == {"plain", "rounded"}


def test_an_edit_to_a_module_that_it_imports_measures_again(direct):
    direct.write("mine.py", VARIANTS)
    direct.write("helper.py", "FACTOR = 2")
    direct.configure(b=python(variant=["plain", "rounded"], n=10))
    assert (direct.run().measured, direct.run().measured) == (["b"], [])
    direct.write("helper.py", "FACTOR = 3")
    assert direct.run().measured == ["b"]
    assert not list(direct.folder.glob("__pycache__"))


def test_variants_in_groups_of_their_own_are_checked_too(direct):
    direct.write("mine.py", VARIANTS)
    direct.write("helper.py", "FACTOR = 2")
    direct.configure(b=(asked := python(None, variant=["plain", "off_by_one"], n=10)))
    assert "off_by_one: wrong answer" in direct.run(expect=1).output
    direct.configure(b=asked | {"tolerance": "none"})
    direct.run()


NUMBA = """
    import os, numba, numpy as np

    def arguments(rng):
        return rng.random(64)

    def counts():
        return {"bytes": 512, "operations": 64, "items": 64}

    def add_up(x):
        return x.sum()

    # numba's own cache would take the second for the first.
    in_order = numba.njit("f8(f8[::1])")(add_up)
    total = numba.njit("f8(f8[::1])", fastmath=True)(add_up)

    def looked_at(x, backend, threads):
        assert numba.get_num_threads() == threads == len(os.sched_getaffinity(0))
        if total.stats.cache_misses:
            assert ("ymm" in total.inspect_asm(total.signatures[0])) == (backend == "avx2")
            print("compiled")
        assert sum(in_order.stats.cache_misses.values()) == sum(total.stats.cache_misses.values())
        return total(x)

    @numba.njit
    def untyped(x):
        return x + "text"

    @numba.njit
    def depth(n):
        return 1 + depth(n - 1) if n else 0

    @numba.njit
    def recursive(x):
        return x.sum() + depth(3)
"""


def test_numba_gets_the_backend_and_compiles_once(direct):
    direct.writes_figures = True
    if "avx2" not in open("/proc/cpuinfo").read():  # noqa: SIM115
        pytest.skip("needs AVX2")
    direct.write("mine.py", NUMBA)
    asked = python(
        ["variant", "backend"], variant=["looked_at", "untyped"], backend=["avx2", "none"]
    )
    direct.configure(b=asked | {"rounds": 3, "exclude": {"variant": "untyped", "backend": "none"}})
    direct.run(expect=1)
    assert [row["status"] for row in direct.table("cells")] == ["ok", "ok", "failed"]
    assert 'mine.py, line 27 (`return x + "text"`): TypingError' in reasons(direct)["untyped"]
    ((_, *samples, _),) = direct.attempts()
    assert {s["round"] for s in samples if "compiled" in s["stdout"]} == {0}
    values = {
        r["metric"]: float(r["value"]) for r in direct.table("samples", backend="avx2", round="2")
    }
    assert values["compile"] > 100 * values["time"]
    assert values["bandwidth"] == pytest.approx(512 / values["time"])
    shares = (values[name] / values[f"roof_{name}"] for name in ("bandwidth", "operations"))
    assert values["share_of_roof"] == pytest.approx(100 * max(shares))
    assert (direct.folder / "results/figures/b.roofline.svg").exists()


def test_code_that_numba_cannot_load_from_its_cache_is_compiled_again(direct):
    direct.write("mine.py", NUMBA.replace("def counts", "def unused"))
    direct.configure(b=python(variant="recursive") | {"rounds": 2})
    direct.run()
    assert direct.table("cells")[0]["rounds"] == "2"


def test_on_a_gpu_the_arguments_are_moved_and_transfer_is_a_phase(project):
    project.with_emulated_gpu()
    project.write(
        "mine.py",
        """
        def arguments(rng):
            return rng.random(100)

        def in_place(x, backend):
            assert hasattr(x, "get") == (backend == "cuda")
            x.sort()
        """,
    )
    project.configure(b=python("backend", variant="in_place", backend=["native", "cuda"]))
    project.run()
    assert {row["phase"] for row in project.table("phases", backend="cuda")} >= {"time", "transfer"}
    assert project.table("cells", backend="cuda")[0]["check"] == "the baseline's answer"


@pytest.mark.skipif(not os.environ.get("KERNELSWEEP_TEST_GPU"), reason="needs a real GPU")
def test_the_cupy_example(direct):
    (direct.folder / "examples").symlink_to(REPOSITORY / "examples")
    direct.run("--configfile", "examples/cupy-kernel/campaign.yaml")
    assert len(direct.table("best")) == 9


@pytest.mark.parametrize(
    ("text", "matrix", "message"),
    [
        (None, {"variant": "f"}, "cannot read mine.py"),
        ("def arguments(:", {"variant": "f"}, "mine.py, line 1 is not Python"),
        ("def f(): pass", {"variant": "f"}, "has no function `arguments`"),
        ("def arguments(): pass\ndef loop(): pass", {"variant": "lop"}, "Did you mean 'loop'"),
        ("", {"n": 1}, "under `variant`"),
        ("def arguments(): pass\ndef f(): pass", {"variant": "f", "tile": 1}, "a parameter named 'tile'"),
        ("def arguments(): pass\ndef f(): yield", {"variant": "f"}, "would not be timed"),
        ("import absent\narguments = f = 0", {"variant": "f"}, "line 1 (`import absent`): ModuleNotFound"),
    ],
)  # fmt: skip
def test_a_mistake_gets_a_message(installed, text, matrix, message):
    if text is not None:
        installed.write("mine.py", text)
    installed.configure(b=python(None, **matrix))
    assert message in installed.run("run", expect=1).output


@pytest.mark.parametrize(
    ("returned", "signature", "positional", "named"),
    [
        ("1, 2", "a, b", [1, 2], {}),
        ("1, 2", "a, n, b", [1, 7, 2], {}),
        ("1, 2", "a, n", [1, 2], {}),
        ("1", "a, b=0, n=0", [1], {"n": 7}),
        ("1, 2", "*all, n", [1, 2], {"n": 7}),
        ("{'b': 2, 'a': 1, 'unused': 3}", "a, b", [1, 2], {}),
        ("{'key': 1}", "table", [{"key": 1}], {}),
        ("[1, 2]", "a", [[1, 2]], {}),
    ],
)
def test_a_variant_gets_the_arguments_and_the_axes_that_it_names(
    tmp_path, returned, signature, positional, named
):
    file = UsersFile(tmp_path / "mine.py")
    exec(f"def arguments(): return {returned}\ndef f({signature}): pass", vars(file.module))
    call = file.call({"variant": "f", "n": "7"}, 1)
    assert (call.positional, call.named) == (positional, named)


def test_axes_arrive_as_python_would_read_them():
    found = [typed_value(text) for text in ("8", "1e6", "1.0", "1e-3", "True", "f4", "nan", "-2")]
    assert list(map(repr, found)) == ["8", "1000000", "1.0", "0.001", "True", "'f4'", "'nan'", "-2"]
    assert (typed_value("007"), typed_value("1e30")) == ("007", 10**30)


def compared(found, expected, **tolerance):
    pair = (dict(answers.flattened("the result", value)) for value in (found, expected))
    answers.require_equal(*pair, answers.Tolerance(**tolerance), "it")


@given(st.integers(0, 2**32), st.sampled_from([np.float32, np.float64, np.complex64]))
def test_another_order_of_a_sum_passes_and_a_missing_term_does_not(seed, dtype):
    terms = np.random.default_rng(seed).normal(size=(300, 50)).astype(dtype)
    compared(terms[::-1].sum(0), terms.sum(0))
    with pytest.raises(WrongAnswer):
        compared(terms[1:].sum(0), terms.sum(0))


@pytest.mark.parametrize(
    ("found", "expected", "message"),
    [
        (2**60 + 1, 2**60, "is 1152921504606846977, not"),
        (2**90 + 1, 2**90, "the result is"),
        (np.nan, 1.0, "is nan, not 1.0"),
        (None, np.ones(3), "is None, not an array"),
        (np.ones(4), np.ones((2, 2)), r"has the shape \(4,\), not \(2, 2\)"),
        ({"a": [1, "x"]}, {"a": [1, "y"]}, r"\['a'\]\[1\] is 'x', not 'y'"),
        ({"a": 1}, {"a": 1, "b": 2}, r"\['b'\] is missing"),
        (SimpleNamespace(x=1.0), SimpleNamespace(x=1.1), r"\.x is 1.0"),
        (np.float32(1 / 3), 1 / 3, "`tolerance` is 1e-09"),
        (np.array([1e9, 1, 2]), np.array([1e9, 1, 2.001]), r"\[2\] is 2.0"),
        ((10**12, 99.5), (10**12, 0.5), r"\[1\] is 99.5"),
        ([2**53 + 1000, 0.5], [2**53, 0.5], r"\[0\] is 9007"),
        (10**12 + 100.0, 10**12, "is 1000000000100.0"),
        (pd.DataFrame({"b": [1], "a": [2]}), pd.DataFrame({"a": [1], "b": [2]}), r"\['a'\] is 2"),
        (pd.DataFrame({"s": ["x", "z"]}), pd.DataFrame({"s": ["x", "y"]}), r"\[1\] is z, not y"),
        (pd.Series([1, 2], ["q", "p"]), pd.Series([1, 2], ["p", "q"]), r"index\[0\] is q"),
        (np.ma.masked_less([1, 3], 2), np.ma.masked_greater([1, 3], 2), r"mask\[0\] is True"),
    ],
)
def test_the_message_says_where_an_answer_differs(found, expected, message):
    compared(expected, expected)
    with pytest.raises(WrongAnswer, match=message):
        compared(found, expected)


@dataclass(slots=True)
class Total:
    value: float


@pytest.mark.parametrize(
    "holding",
    [Total, lambda x: np.array([(1, x)], "i4,f8"), lambda x: pd.DataFrame({"s": ["a"], "x": [x]})],
)
def test_floats_within_a_record_get_the_tolerance(holding):
    compared(holding(0.1 + 0.2), holding(0.3))
    with pytest.raises(WrongAnswer, match=r"is 0\.31, not 0\.3"):
        compared(holding(0.31), holding(0.3))


def test_a_result_that_should_be_zero_takes_an_absolute_tolerance(direct):
    direct.write(
        "mine.py",
        """
        def arguments(): return 0.1, 0.2, 0.3
        def exact(a, b, c): return 0.0
        def rounded(a, b, c): return a + b - c
        def wrong(a, b, c): return 1e-11
        """,
    )
    direct.configure(
        b=python(variant=["exact", "rounded", "wrong"]) | {"absolute_tolerance": "1e-12"}
    )
    assert 'and "absolute_tolerance" 1e-12' in direct.run(expect=1).output
    assert [cell["status"] for cell in direct.table("cells")] == ["ok", "ok", "failed"]
    with pytest.raises(WrongAnswer):
        compared(0.1 + 0.2 - 0.3, 0.0)


def test_a_variant_that_alone_works_in_place_is_told_so(direct):
    direct.write(
        "mine.py", "arguments = lambda: [2, 1]\ncopy = sorted\ndef own(a): a.sort(); return a"
    )
    direct.configure(b=python(variant=["copy", "own"]))
    assert "Only one of the two changes its arguments" in direct.run(expect=1).output


def test_an_array_can_stand_for_a_tuple():
    compared(np.array([1.5, 2]), (1.5, 2))
    with pytest.raises(WrongAnswer, match="extra"):
        compared(np.array([1.5, 2, 3]), (1.5, 2))


WITH_STATE = """
    import functools, numpy as np, pandas as pd
    total = np.zeros(9)
    def arguments(data):
        if data == "unseeded": return np.random.default_rng().random(9)
        return pd.DataFrame({"k": np.random.rand(9)}) if data == "frame" else 1
    def plain(x):
        x *= 2
        return x * np.ones((1, 9))[0, 0]
    def same(x): return plain(x)
    def adds_up(x):
        total[0] += 2 * x
        return total[0]
    cached = functools.cache(plain)
"""


def test_functions_that_keep_a_state_and_inputs_that_are_not_seeded(direct):
    direct.write("mine.py", WITH_STATE)
    direct.configure(
        a=python(variant=["plain", "same"], data=["frame", "unseeded"]),
        b=python(variant=["plain", "adds_up", "cached"], data="one"),
    )
    direct.run(expect=1)
    cells = {(row["variant"], row["data"]): row for row in direct.table("cells")}
    assert cells["same", "frame"]["status"] == "ok"
    assert "gives other inputs each time" in cells["same", "unseeded"]["reason"]
    assert "after many calls" in cells["adds_up", "one"]["reason"]
    assert "remembers its results" in cells["cached", "one"]["doubt"]


@pytest.mark.parametrize("seconds", [1e-7, 1e-3, 10])
@pytest.mark.parametrize("make", [lambda: np.arange(9)[::-1].copy(), lambda: [3, 2, 1]])
def test_a_function_that_changes_its_argument_gets_a_fresh_one(monkeypatch, seconds, make):
    """On a clock that only the function, and making arguments, move."""
    now, fresh = [0.0], []

    def sort(keys):
        fresh.append(keys[0] > keys[-1])
        keys.sort()
        now[0] += seconds

    def arguments():
        now[0] += 1e-4
        return Call([make()], {}, {"keys": 0})

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    found = timing.Timer(sort, arguments, ["keys"], timing.on_the_host).seconds()
    assert found == pytest.approx(seconds, rel=1e-6)
    assert all(fresh) and (len(fresh) == 1) == (seconds == 10)
