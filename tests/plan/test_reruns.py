"""Exactly what is built and measured again after each kind of change."""

import pytest

from direct import Direct
from project import benchmark

pytestmark = pytest.mark.xdist_group("reruns")  # its tests share their fixtures
CAMPAIGN = {
    "sorts": benchmark("sort", "variant", variant=["numpy", "fused"], log2n=[8, 10]),
    "elements": benchmark("me", process="g g > t t~", events=64),
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Direct(tmp_path_factory.mktemp("finished") / "checkout").with_own_code()
    project.configure(**CAMPAIGN)
    first = project.run()
    assert (first.built, first.measured) == (3, ["elements", "sorts", "sorts"])
    return project.folder


@pytest.fixture
def done(finished, direct):
    """A finished campaign, in another folder than the one where it ran."""
    return direct.copy_of(finished)


def ran(outcome):
    return outcome.built, outcome.measured


def test_editing_a_parser_an_analysis_or_the_report_shows_but_measures_nothing(done):
    done.edit("readers/builtin.py", "timings.check", '"a new parser"')
    done.edit("analysis/verdicts.py")
    done.edit("campaign/config.py")
    assert ran(done.run()) == (0, [])
    assert {cell["check"] for cell in done.table("cells")} == {"a new parser"}

    done.edit("report/report.html", "The words in this report", "A new heading")
    assert ran(done.run()) == (0, [])
    assert "A new heading" in done.report


def test_one_more_size_measures_one_group(done):
    more = benchmark("sort", "variant", variant=["numpy", "fused"], log2n=[8, 9, 10])
    done.configure(**CAMPAIGN | {"sorts": more})
    assert ran(done.run()) == (0, ["sorts"])
    assert {cell["log2n"] for cell in done.table("cells", benchmark="sorts")} == {"8", "9", "10"}

    done.configure(**CAMPAIGN)
    assert ran(done.run()) == (0, [])
    assert {cell["log2n"] for cell in done.table("cells", benchmark="sorts")} == {"8", "10"}


def test_another_baseline_measures_nothing(done):
    done.configure(sorts=benchmark("sort", "variant", variant=["fused", "numpy"], log2n=8))
    assert ran(done.run()) == (0, [])
    assert {row["baseline"] for row in done.table("comparisons")} == {"fused"}


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("kernels/sort/fused.py", (1, ["sorts", "sorts"])),
        ("kernels/me/physics/feynman.py", (1, ["elements"])),  # three imports away from the builder
        ("suites/me/timing.py", (0, ["elements"])),
        ("measure/rounds.py", (0, ["elements", "sorts", "sorts"])),
    ],
)
def test_an_edit_reruns_what_it_affects_and_a_revert_finds_the_old_results(done, module, expected):
    samples = done.table("samples")
    revert = done.edit(module)
    assert ran(done.run()) == expected
    assert done.table("samples") != samples
    revert()
    assert ran(done.run()) == (0, [])
    assert done.table("samples") == samples


def test_editing_cuda_kernels_leaves_cpu_results_alone(done):
    done.edit("kernels/sort/bitonic.cu", new="// edited\n")
    done.edit("kernels/me/codegen/emit_cuda.py")
    assert ran(done.run()) == (0, [])


def test_other_hardware_measures_again_and_keeps_both(done):
    samples = done.table("samples")
    done.at_python_start("import os; os.cpu_count = lambda: 96")
    assert ran(done.run()) == (0, ["elements", "sorts", "sorts"])
    assert all("96 CPUs" in cell["cpu"] for cell in done.table("cells"))
    done.at_python_start("")
    assert ran(done.run()) == (0, [])
    assert done.table("samples") == samples


def test_measuring_again_on_purpose_keeps_the_earlier_attempts(done):
    (first,) = done.table("cells", benchmark="elements")
    assert ran(done.run("--config", "remeasure=elements")) == (0, ["elements"])
    assert ran(done.run()) == (0, [])
    (second,) = done.table("cells", benchmark="elements")
    assert second["source"] != first["source"]
    assert {row["source"] for row in done.table("samples", benchmark="elements")} == {
        second["source"]
    }
    assert ran(done.run("--config", "remeasure=all")) == (0, ["elements", "sorts", "sorts"])


def test_a_larger_budget_measures_only_unfinished_groups(done):
    done.configure(elements=CAMPAIGN["elements"] | {"budget": 100})
    assert ran(done.run()) == (0, ["elements"])
    assert done.table("cells")[0]["rounds"] == "10"
    done.configure(elements=CAMPAIGN["elements"] | {"budget": 200})
    assert ran(done.run()) == (0, [])


def test_a_damaged_attempt_is_named_kept_and_measured_again(done):
    path = done.folder / done.table("cells", benchmark="elements")[0]["source"]
    path.write_bytes(path.read_bytes().replace(b'"me\\":', b'"me\\":9'))
    outcome = done.run()
    assert ran(outcome) == (0, ["elements"])
    assert f"{path.name} is cut short or was changed" in outcome.output
