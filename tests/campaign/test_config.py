import pytest

from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import ConfigError, load_configuration
from kernelsweep.plan.groups import find_sources
from project import REPOSITORY


@pytest.fixture
def load(tmp_path):
    def load(text, **overrides):
        path = tmp_path / "campaign.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        benchmarks = expand(load_configuration([path], overrides))
        find_sources(benchmarks)
        return benchmarks

    return load


@pytest.mark.parametrize(
    ("section", "key", "advice"),
    [
        ("{suite: srot, matrix: {log2n: 4}}", "b.suite", "Did you mean 'sort'?"),
        ("{suite: sort, matirx: {log2n: 4}}", "b.matirx", "Did you mean 'matrix'?"),
        ("{suite: sort, matrix: {log2: 4}}", "b.matrix.log2", "Did you mean 'log2n'?"),
        ("{suite: me, matrix: {log2n: 4}}", "b.matrix.log2n", "Valid: process, backend"),
        ("{suite: sort, matrix: {variant: fuzed}}", "b.matrix.variant", "Did you mean 'fused'?"),
        ("{suite: sort, matrix: {log2n: 99}}", "b.matrix.log2n", "nearest valid value is 40"),
        ("{suite: sort, matrix: {log2n: 2.5}}", "b.matrix.log2n", "whole number"),
        ("{suite: sort, matrix: {log2n: '4, 5'}}", "b.matrix.log2n", "[4, 5]"),
        ("{suite: sort, matrix: {log2n: [4, 04]}}", "b.matrix.log2n", "given twice"),
        ("{suite: sort, matrix: {log2n: [[4]]}}", "b.matrix.log2n", "not valid"),
        ("{suite: sort, matrix: {}}", "b.matrix", "empty"),
        ("{suite: sort, matrix: }", "b.matrix", "empty"),
        ("{suite: sort, matrix: {log2n: []}}", "b.matrix.log2n", "empty"),
        ("{suite: sort, matrix: [log2n]}", "b.matrix", "key: value"),
        ("{suite: sort, matrix: {log2n: 4}, find: best}", "b.find", "only one cell"),
        (
            "{suite: sort, matrix: {n: [1, 2]}, find: best, control: true}",
            "b.control",
            "`find: best`",
        ),
        ("{suite: sort, matrix: {n: [1, 2]}, compare: 'n, dtype'}", "b.compare", "needs brackets"),
        ("{suite: sort, matrix: {log2n: 4}, compare: logn}", "b.compare", "Did you mean 'log2n'?"),
        ("{suite: sort, matrix: {log2n: 4}, budget: -1}", "b.budget", "greater than or equal to 0"),
        ("{suite: sort, matrix: {log2n: 4}, budget: nan}", "b.budget", "not valid"),
        ("{suite: me, matrix: {process: g g > t t}}", "b.matrix.process", "flavour of t"),
        ("{suite: sort, matrix: {log2n: 4}, run: x}", "b.run", "unknown key"),
        (
            "{suite: sort, matrix: {log2n: 4}, headline: totl}",
            "b.headline",
            "Did you mean 'total'?",
        ),
        ("{suite: sort, matrix: {log2n: 4}, exclude: {log2n: 4}}", "b.exclude", "leaves no cell"),
        ("{suite: sort, matrix: {log2n: 4}, exclude: {log2n: 5}}", "b.exclude", "no value 5"),
        ("{suite: command}", "b.run", "required"),
        ("{suite: command, run: x, matrix: {n: '1, 2'}}", "b.matrix.n", "[1, 2]"),
        ("{suite: command, run: x, threads: [1, 2]}", "b.threads", "under `matrix`"),
        (
            "{suite: command, run: 'x {m}', matrix: {n: 1}}",
            "b.run",
            "{m} is not an axis. Valid: n.",
        ),
        ("{suite: fortran, matrix: {n: 1}}", "b.suite", "is not valid. Valid: command"),
        ("{suite: command, run: x, seek: best}", "b.seek", "unknown key. Valid: suite"),
        ("{suite: command, run: x, folder: nowhere}", "b.folder", "not a folder"),
        ("{suite: command, run: x, env: {A: {n}}, matrix: {n: 1}}", "b.env.A", "Put quotes"),
        ("{suite: command, run: x, sources: nothing.c}", "b.sources", "matches no file"),
        ("{suite: command, run: x, matrix: {rev: nowhere}}", "b.matrix.rev", "git cannot read"),
        (
            "{suite: command, run: x, matrix: {a: [1, 2], b: 1}, tie: [a, b]}",
            "b.tie",
            "as many values",
        ),
        ("{suite: command, run: x, metrics: {t: '('}}", "b.metrics.t", "not a regular expression"),
        ("{suite: command, run: x, metrics: {t: time}}", "b.metrics.t", "mark the number"),
        (
            "{suite: command, run: x, metrics: {t: {jsn: a}}}",
            "b.metrics.t.jsn",
            "Did you mean 'json'?",
        ),
        (
            "{suite: command, run: x, metrics: {t: {json: a, phase_of: t}}}",
            "b.metrics.t.phase_of",
            "itself",
        ),
        ("{suite: command, run: x, metrics: mgcheck}", "b.metrics", "Did you mean 'mg-check'?"),
        ("{suite: command, run: x, fail_on: slower}", "b.fail_on", "no verdict"),
        ("{suite: command, run: x, gpus: 65}", "b.gpus", "more than 64 on each node"),
        ("{suite: command, run: x, nodes: 2, gpus: 2*65}", "b.gpus", "130 is more than 64 on each"),
        ("{suite: command, run: x, ranks: 1001*1000}", "b.ranks", "more than 1,000,000"),
        (
            f"{{suite: command, run: x, matrix: {{threads: {'9' * 5000}}}}}",
            "b.threads",
            "1,000,000",
        ),
        (
            "{suite: python, file: f, matrix: {v: [1.1, 1.9, 1.10]}}",
            "b.matrix.v",
            "1.1 and 1.10 reach",
        ),
        ("{suite: python, file: f, matrix: {n: [1000, 1e3]}}", "b.matrix.n", "as one value"),
        ("{matrix: {log2n: 4}}", "b.suite", "required"),
        ("sort", "b", "key: value"),
    ],
    ids=lambda text: text[:70],
)
def test_a_mistake_names_its_key_and_the_way_out(load, section, key, advice):
    with pytest.raises(ConfigError) as error:
        load(f"benchmarks:\n  b: {section}")
    assert str(error.value).startswith(f"benchmarks.{key}: ")
    assert advice in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "benchmarks: there are none"),
        ("benchmark: {}", "Did you mean 'benchmarks'?"),
        ("- a", "key: value"),
        ("imports: {a: *.csv}", "Put single quotes"),
        ("benchmarks:\n  a: {}\n  a: {}", "line 3: 'a' is given twice"),
        ("benchmarks:\n\ta: 1", "line 2"),
        (b"benchmarks: \xff", "invalid start byte"),
        ("benchmarks: {a: {suite: sort, matrix: {log2n: 4}}}\nremeasure: b", "no benchmark 'b'"),
    ],
)
def test_a_broken_file_gets_a_message(load, text, message):
    with pytest.raises(ConfigError) as error:
        load(text)
    assert message in str(error.value)


def test_too_many_cells_are_refused_before_they_are_expanded(load):
    values = list(range(1, 1001))
    with pytest.raises(ConfigError, match="1,000,000,000 cells, and the limit is 100,000"):
        load(f"benchmarks: {{b: {{suite: me, matrix: {{a: {values}, b: {values}, c: {values}}}}}}}")


def test_groups_differ_only_in_the_compared_axis(load):
    (found,) = load("""
        benchmarks:
          b: {suite: sort, matrix: {variant: [numpy, fused], log2n: [4, 5]}, compare: variant}""")
    cells = [[tuple(cell.values())[:3] for cell in group] for group in found.groups]
    assert cells == [[("native", "numpy", n), ("native", "fused", n)] for n in (4, 5)]


def test_tied_and_excluded_values(load):
    (found,) = load("""
        benchmarks:
          b:
            suite: command
            run: x
            matrix: {n: [1, 010], steps: [50, 5], opt: [on, 1.10]}
            tie: [n, steps]
            exclude: [{n: 1, opt: on}]""")
    cells = [" ".join(cell.values()) for (cell,) in found.groups]
    assert cells == ["1 50 1.10", "010 5 on", "010 5 1.10"]


def test_files_as_people_type_them(load):
    clean = "benchmarks:\n  b:\n    suite: me\n    margin: 0.02\n    matrix:\n      backend: avx2\n      events: 1000\n"
    typed = clean.title().replace("0.02", "2%\n").replace("Avx2", "[AVX2]").replace("1000", "1e3")
    (expected,), (found,) = load(clean), load(typed.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (found.groups, found.settings.margin) == (expected.groups, expected.settings.margin)


@pytest.mark.parametrize("name", ["config.yaml", "full.yaml"])
def test_the_shipped_campaigns_use_every_built_in_suite(name):
    path = REPOSITORY / "config" / name
    suites = {found.settings.suite for found in expand(load_configuration([path], {}))}
    assert suites == {"sort", "me", "evgen", "overhead"}
