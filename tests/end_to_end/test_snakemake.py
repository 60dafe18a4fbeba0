"""Snakemake's own commands give true answers, and the workflow works inside another."""

import base64
import itertools
import os
import re
import shutil
import sys
import time
import zipfile
from collections import Counter
from pathlib import Path

import pytest
import yaml

from project import REPOSITORY, Project, command, own_lines

pytestmark = pytest.mark.xdist_group("snakemake")  # its tests share their fixtures
BUILT = command(
    "echo t={ms}.00 ms", build='echo {ms} >>"$BUILDS"', env={"BUILDS": "$HERE/built"}, matrix={"ms": [1, 2]},
    compare="ms", metrics={"t": r"t=(?P<value>\S+) (?P<unit>\S+)"},
)  # fmt: skip
CAMPAIGN = {"built": BUILT, "plain": command("true")}
DERIVED = ["Writing the tables", "Rendering the report"]
ALL_PARSED = ["Parsing built", "Parsing plain", *DERIVED]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished") / "checkout")
    project.environment["HERE"] = str(project.folder.parent)
    project.configure(**CAMPAIGN)
    project.run()
    return project.folder


@pytest.fixture
def done(finished, project):
    project.environment["HERE"] = str(finished.parent)
    return project.copy_of(finished)


def jobs(outcome):
    """The titles of those that ran, without their counters."""
    lines = own_lines(outcome.output.partition("\n\n")[0])
    return sorted(re.sub(r"^\[.*?\] |, as .*| \(budgets.*", "", line) for line in lines)


def ran(outcome):
    return outcome.built, outcome.measured


def is_idle(project, *options):
    return "Nothing to be done" in project.run("-n", *options).output


def edges(dot):
    names = dict(re.findall(r'(\d+)\[label = "(\w+)', dot))
    return Counter((names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", dot))


def test_nothing_runs_after_no_change_a_move_touch_or_losing_snakemakes_state(done):
    report = done.folder / "results/report.html"
    rendered = report.stat().st_mtime_ns
    outcome = done.run()
    assert ran(outcome) == (0, [])
    assert report.stat().st_mtime_ns == rendered
    assert "Report: results/report.html" in outcome.output

    for age, path in enumerate(sorted(done.folder.rglob("*"))):
        os.utime(path, (time.time() - age / 100,) * 2)
    assert ran(done.run()) == (0, [])

    shutil.rmtree(done.folder / ".snakemake")
    assert ran(done.run()) == (0, [])


def test_everything_else_is_rebuilt_from_raw(done):
    tables = {name: done.table(name) for name in ("samples", "cells", "comparisons", "builds")}
    for path in (done.folder / "results").iterdir():
        if path.name != "raw":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert ran(done.run()) == (0, [])
    tables["cells"] = [cell | {"reused": "True"} for cell in tables["cells"]]
    assert tables == {name: done.table(name) for name in tables}
    assert len(list(done.folder.glob("results/receipts/*/*"))) == 2


def test_an_edit_to_the_report_shows_without_snakemakes_state(done):
    shutil.rmtree(done.folder / ".snakemake")
    done.edit("report/report.html", "The words in this report", "A new heading")
    assert ran(done.run()) == (0, [])
    assert "A new heading" in done.report


def test_the_graphs_show_every_stage(done):
    chain = ["build", "measure", "parse", "tables", "render", "gate", "all"]
    assert set(itertools.pairwise(chain)) <= set(edges(done.run("--rulegraph").output))
    dag = done.run("--dag").output
    assert [edges(dag)[pair] for pair in itertools.pairwise(chain)] == [2, 2, 2, 1, 1, 1]
    assert dag.count("dashed") == 2 + 2 + 2 + 4, "no job is pending"


def test_the_summary_and_a_dry_run_agree_with_a_real_run(done):
    def pending():
        rows = [
            line.split("\t") for line in done.run("--summary").output.splitlines() if "\t" in line
        ]
        assert {"build", "measure"} <= {row[2] for row in rows}
        return {row[2] for row in rows if row[-1] == "update pending"}

    assert (pending(), is_idle(done)) == (set(), True)
    done.configure(**CAMPAIGN | {"built": BUILT | {"margin": "2%"}})
    assert (pending(), is_idle(done)) == ({"parse", "tables", "render", "gate"}, False)
    assert jobs(done.run()) == sorted(["Parsing built", *DERIVED])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--forcerun", "gate"], []),
        (["--forcerun", "render"], DERIVED[1:]),
        (["--forcerun", "tables"], DERIVED),
        (["--forcerun", "parse"], ALL_PARSED),
        (["--forcerun", "measure"], ["Measuring built: ms=1/2", "Measuring plain", *ALL_PARSED]),
        (
            ["--forcerun", "build"],
            ["Building"] * 2 + ["Measuring built: ms=1/2", "Parsing built", *DERIVED],
        ),
        (
            ["--forceall"],
            ["Building"] * 2 + ["Measuring built: ms=1/2", "Measuring plain", *ALL_PARSED],
        ),
    ],
)
def test_forcing_runs_a_rule_and_what_follows_from_it(done, finished, options, expected):
    builds = (finished.parent / "built").read_text().count("\n")
    outcome = done.run(*options)
    assert [re.sub("(?<=Building).*", "", job) for job in jobs(outcome)] == sorted(expected)
    assert (finished.parent / "built").read_text().count("\n") == builds + expected.count(
        "Building"
    )
    assert len(outcome.measured) == sum(job.startswith("Measuring") for job in expected)
    assert is_idle(done)


def test_forcing_one_receipt_measures_one_group(done):
    (receipt,) = done.folder.glob("results/receipts/plain/*")
    assert done.run("--forcerun", receipt.relative_to(done.folder)).measured == ["plain"]
    assert len(done.table("history", benchmark="plain")) == 2
    assert is_idle(done)


def test_until_stops_there_and_a_new_benchmark_parses_nothing_else(done):
    done.configure(**CAMPAIGN, new=command("true", build="true"))
    files = set(done.folder.glob("results/**/*"))
    assert done.run("--dry-run").output.count("Measuring ") == 1
    assert set(done.folder.glob("results/**/*")) == files
    assert jobs(done.run("--until", "build")) == ["Building true"]
    assert jobs(done.run("--until", "measure")) == ["Measuring new"]
    assert jobs(done.run()) == sorted(["Parsing new", *DERIVED])


def test_a_table_as_the_target(done):
    assert jobs(done.run("results/tables/samples.csv")) == []
    shutil.rmtree(done.folder / ".snakemake")
    done.configure(**CAMPAIGN, new=command("false"))
    assert jobs(done.run("results/tables/cells.csv")) == [
        "Measuring new",
        "Parsing new",
        DERIVED[0],
    ]
    assert [cell["status"] for cell in done.table("cells")] == ["ok", "ok", "ok", "failed"]
    done.configure(**CAMPAIGN)
    assert jobs(done.run("results/tables/cells.csv")) == DERIVED[:1]
    assert len(done.table("cells")) == 3


def test_results_whose_raw_files_and_receipts_are_gone_are_not_shown(done):
    for name in ("raw/plain", "receipts/plain"):
        shutil.rmtree(done.folder / "results" / name)
    assert not is_idle(done)
    assert done.run().measured == ["plain"]
    assert all((done.folder / cell["source"]).exists() for cell in done.table("cells"))


def test_an_emptied_output_is_made_again(done):
    cells = done.table("cells")
    for name in ("tables/cells.csv", "parsed/plain.json"):
        done.write(f"results/{name}", "")
    assert not is_idle(done)
    assert jobs(done.run()) == sorted(["Parsing plain", *DERIVED])
    assert done.table("cells") == [cell | {"reused": "True"} for cell in cells]


def test_deleting_all_output_keeps_the_raw_files(done):
    samples = done.table("samples")
    done.run("--delete-all-output")
    assert not [
        p
        for f in ("builds", "receipts/*", "parsed", "tables")
        for p in done.folder.glob(f"results/{f}/[!.]*")
    ]
    assert not (done.folder / "results/report.html").exists()
    assert jobs(done.run()) == sorted(ALL_PARSED)
    assert done.table("samples") == samples


def test_snakemakes_report_shows_builds_and_measurements_even_after_a_failure(done):
    done.configure(**CAMPAIGN, broken=command("true", build="false"))
    done.run(expect=1)
    done.run("--report", "report.zip")
    names = [Path(name).name for name in zipfile.ZipFile(done.folder / "report.zip").namelist()]
    assert [names.count(name) for name in ("build.json", "failure.json", "samples.csv")] == [
        2,
        1,
        1,
    ]
    assert {path.name for path in done.folder.glob("results/receipts/*/*")} <= set(names)


@pytest.mark.parametrize("options", [(), ("--rerun-incomplete",), ("--forcerun", "BUILD")])
def test_a_build_that_ended_as_its_run_was_killed_holds_nothing_up(done, options):
    build = str(min(done.folder.glob("results/builds/*.1")).relative_to(done.folder))
    done.write(f".snakemake/incomplete/{base64.urlsafe_b64encode(build.encode()).decode()}", "{}")
    done.configure(**CAMPAIGN | {"built": BUILT | {"rounds": 2}})
    outcome = done.run("--cores", "2", *(build if word == "BUILD" else word for word in options))
    assert outcome.measured == ["built"]
    assert {cell["rounds"] for cell in done.table("cells", benchmark="built")} == {"2"}


def test_a_dry_run_says_why_and_a_run_says_what_it_reused(done):
    assert "Reused 2 of 2 groups, measured 20" in done.run().output
    done.environment["SIZE"] = "2"
    output = done.run("-n").output
    assert "Measuring plain, as $SIZE changed" in output
    assert (output.count("This was a dry run"), "samples.csv" in output) == (1, False)
    assert "samples.csv" in done.run("-n", "--verbose").output


def test_a_failed_gate_fails_every_run(done):
    done.configure(built=BUILT | {"budget": 60, "fail_on": "slower"})
    for expected in (["built"], []):
        outcome = done.run(expect=1)
        assert (outcome.measured, "FAILED built: ms=2 is slower" in outcome.output) == (
            expected,
            True,
        )
        assert "rror" not in outcome.output


def test_outputs_dated_in_the_future_are_made_again(done):
    shutil.rmtree(done.folder / ".snakemake")
    for path in done.folder.glob("results/**/*"):
        os.utime(path, (time.time() + 600,) * 2)
    done.configure(**CAMPAIGN | {"built": BUILT | {"margin": "2%"}})
    assert "Rendering the report" in done.run().output


def test_touching_does_not_hide_a_change_from_a_dry_run(done):
    done.configure(**CAMPAIGN | {"built": BUILT | {"margin": "2%"}})
    done.run("--touch")
    assert not is_idle(done)


def test_a_mistyped_source_is_an_error_where_the_results_were_measured(done):
    done.run()
    done.configure(**CAMPAIGN | {"built": BUILT | {"sources": "typo.c"}})
    assert "Configuration error" in done.run("report", expect=1).output


def test_a_syntax_error_has_its_line(project):
    project.write("bad.yaml", "benchmarks:\n  a: {suite: command}\n b: 1\n")
    (line,) = own_lines(project.run("--configfile", "bad.yaml", expect=1).output)
    assert line.startswith("Configuration error in bad.yaml, line 3:")


def test_kernelsweep_run_passes_options_and_targets_on(installed, tmp_path):
    installed.write("my.yaml", yaml.safe_dump({"benchmarks": {"b": command("true")}}))
    elsewhere = ("--directory", tmp_path / "elsewhere", "--configfile", "my.yaml")
    assert jobs(installed.run("run", "results/tables/cells.csv", *elsewhere)) == [
        "Measuring b",
        "Parsing b",
        DERIVED[0],
    ]
    assert (tmp_path / "elsewhere/results/tables/cells.csv").exists()
    assert ("measure", "parse") in edges(installed.run("run", "--rulegraph", *elsewhere).output)


def test_through_snakemakes_python_api(project):
    script = project.write("drive.py", """
        from pathlib import Path
        from snakemake.api import ConfigSettings, ResourceSettings, SnakemakeApi
        campaign = {"benchmarks": {"given": {"suite": "command", "run": "true", "budget": 0}}}
        with SnakemakeApi() as api:
            settings = ResourceSettings(cores=2), ConfigSettings(config=campaign)
            workflow = api.workflow(*settings, snakefile=Path("Snakefile"))
            workflow.dag().execute_workflow()
        """)  # fmt: skip
    project.program = (sys.executable, script)
    assert project.run("--an-option-of-the-script").measured == ["given"]


def test_as_modules_with_their_own_configurations_and_prefixes(project):
    shutil.rmtree(project.folder / "profiles")
    shutil.rmtree(project.folder / "workflow")
    modules = "".join(
        f"""
        module {name}:
            snakefile: {str(REPOSITORY / "Snakefile")!r}
            config: config["{name}"]
            prefix: "{name}"

        use rule * from {name} as {name}_*
        """
        for name in ("first", "second")
    )
    project.write("Snakefile", f"""
        configfile: "host.yaml"
        {modules}
        rule mine:
            default_target: True
            input: "first/results/tables/cells.csv", rules.second_all.input
            output: "copy.csv"
            shell: "cp {{input[0]}} {{output}}"
        """)  # fmt: skip
    project.environment["HERE"] = str(project.folder.parent)
    second = {"benchmarks": {"c": command("true", control=True, matrix={"on": [True, 2.5]})}}
    project.write(
        "host.yaml", yaml.safe_dump({"first": {"benchmarks": {"b": BUILT}}, "second": second})
    )

    def raw(name):
        return list(project.folder.glob(f"{name}/results/raw/*/*/*"))

    assert "Report: second/results/report.html" in project.run().output
    assert (len(raw("first")), len(raw("second"))) == (1, 2)
    assert "first/results/raw/b/" in (project.folder / "copy.csv").read_text()
    assert not (project.folder / "results").exists()
    assert is_idle(project)
    shutil.rmtree(project.folder / "first/results/builds")
    project.run("--cores", "2", "--config", "remeasure=c")
    assert (len(raw("first")), len(raw("second"))) == (1, 4)


def test_under_another_executor_the_jobs_run_there(project):
    submit = project.write(
        "submit",
        '#!/bin/sh\necho "$1 $2" >>submitted\nTHERE=yes sh "$3" >/dev/null 2>&1 &\necho $!\n',
    )
    submit.chmod(0o755)
    project.configure(b=command("test $THERE = yes", build="test $THERE = yes", threads=1))
    executor = [
        "--executor",
        "cluster-generic",
        "--jobs",
        "2",
        "--seconds-between-status-checks",
        "1",
    ]
    executor += ["--cluster-generic-submit-cmd", "./submit {rule} {resources.runtime}"]
    assert project.run(*executor).measured == ["b"]
    assert (project.folder / "submitted").read_text() == "probe 7\nbuild 32\nmeasure 12\n"
    assert is_idle(project, *executor)

    # A table as the target must not pass for current while the probe is missing.
    shutil.rmtree(project.folder / "results/platforms")
    project.configure(other=command("true"))
    assert project.run("results/tables/cells.csv", *executor).measured == ["other"]
    assert [cell["benchmark"] for cell in project.table("cells")] == ["other"]


def test_a_dry_run_whose_reader_leaves_early(installed):
    installed.configure(b=command("true"))
    process = installed.start("run", "-n")
    process.stdout.close()
    assert process.wait(300) == 0
