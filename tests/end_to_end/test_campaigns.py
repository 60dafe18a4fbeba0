"""Whole campaigns through real Snakemake."""

import itertools
import json
import os
import re
import shutil
import subprocess

import pytest

from direct import Direct
from project import REPOSITORY, benchmark, command, needs, own_lines

SORTS = benchmark("sort", "variant", variant=["numpy", "fused"], log2n=10)


def test_the_three_commands_and_the_tables(project):
    project.with_figures()
    project.configure(never=benchmark("sort", log2n=4))
    project.write(
        "mine.yaml",
        """
        benchmarks:
          elements:
            suite: me
            matrix: {process: g g > t t~, backend: [none, native], events: 2048}
            compare: backend
          regions: {suite: overhead, matrix: {threads: [1, 1024]}, budget: 0}
        """,
    )
    project.environment["API_TOKEN"] = "hunter2-secret"
    outcome = project.run("report", "--configfile", "mine.yaml")
    assert outcome.measured == ["elements", "regions"]

    cells = project.table("cells")
    assert [cell["status"] for cell in cells] == ["ok", "ok", "ok", "skipped"]
    assert cells[0]["check"] == "MadGraph's values"
    assert "needs 1024 CPUs" in cells[3]["reason"]
    (compared,) = project.table("comparisons", metric="throughput")
    assert (compared["baseline"], compared["candidate"], compared["paired"]) == (
        "none",
        "native",
        "True",
    )
    assert float(compared["low"]) <= float(compared["ratio"]) <= float(compared["high"])
    assert sorted(row["region"] for row in project.table("regions")) == ["balanced", "skewed"]
    assert all(float(row["compile_s"]) > 0 for row in project.table("builds"))

    first = {row["metric"]: float(row["value"]) for row in project.table("samples", round="0")}
    assert first["throughput"] == pytest.approx(2048 / first["me"])
    parts = ("work", "fork", "overhead", "wall_remainder")
    assert sum(first[name] for name in parts) == pytest.approx(first["wall"])

    _, *samples, _ = project.attempts()[0]
    orders = {tuple(s["cell"] for s in samples[i : i + 2]) for i in range(0, len(samples), 2)}
    assert orders <= {(0, 1), (1, 0)}
    assert all(len(sample["cpus"]) == 1 for sample in samples)
    assert not any(
        b"hunter2" in p.read_bytes() for p in project.folder.glob("results/**/*.*") if p.is_file()
    )

    assert project.report.count('<img alt="The headline') == 2
    assert not re.search(r'(src|href)="(?!data:|#)', project.report)
    project.run("--report", "x.html", "--configfile", "mine.yaml")
    assert all(
        name in (project.folder / "x.html").read_text() for name in ("samples.csv", "elements.svg")
    )


def test_a_bad_configuration_gives_one_message_before_any_job(project):
    project.configure(sorts=benchmark("sort", backend="avx3"))
    outcome = project.run(expect=1)
    assert len(own_lines(outcome.output)) == 1
    assert "benchmarks.sorts.matrix.backend" in outcome.output
    assert "Did you mean 'avx2'?" in outcome.output
    assert not (project.folder / "results").exists()


@pytest.mark.parametrize("limit", ["--cores", "--jobs"])
def test_no_job_overlaps_a_timed_one(project, limit):
    """Each build waits for the other, which shows that other jobs do run side by side."""
    meeting = (
        f'cd "{project.folder}"; mkdir -p {{side}}; until [ -e a -a -e b ]; do sleep 0.05; done'
    )
    project.configure(
        built=command("true", build=meeting, matrix={"side": ["a", "b"]}),
        plain=command("sleep 0.3", matrix={"n": [1, 2]}),  # ready at once, needing no build
    )
    log = project.folder / "jobs.log"
    # With --jobs, Snakemake starts jobs that then wait for the machine, before they load their stage.
    project.at_python_start(f"""
        import importlib, time
        load = importlib.import_module
        def noting(name, package=None):
            module = load(name, package)
            if name.startswith("kernelsweep.stages."):
                main = module.main
                def timed(*arguments):
                    start = time.time()
                    main(*arguments)
                    print(name.split(".")[-1], start, time.time(), file=open({str(log)!r}, "a"))
                module.main = timed
            return module
        importlib.import_module = noting
        """)
    project.run(limit, "8")
    jobs = [
        (stage, float(a), float(b)) for stage, a, b in map(str.split, log.read_text().splitlines())
    ]
    overlapping = {
        (a[0], b[0]) for a, b in itertools.combinations(jobs, 2) if a[1] < b[2] and b[1] < a[2]
    }
    assert sum(job[0] == "measure" for job in jobs) == 4
    assert ("build", "build") in overlapping
    assert not any("measure" in pair for pair in overlapping)


def test_snakemakes_scheduler_sleeps_beside_a_timed_job(project):
    project.configure(b=command("sleep 1.5", matrix={"n": [1, 2]}))
    output = project.run("--cores", "8", "--verbose").output
    assert output.count("Resources before job selection") == output.count("Finished jobid") == 7


def test_cuda_cells_go_through_the_pipeline(project):
    """On the emulation, so only the status counts. A new GPU leaves CPU groups alone."""
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    project.configure(
        cpu=benchmark("sort", variant="numpy", log2n=4),
        sorts=benchmark(
            "sort", "variant", backend="cuda", variant=["v0", "v1", "v2", "cupy"], log2n=6
        ),
        elements=benchmark(
            "me", "backend", process="g g > t t~", backend=["none", "cuda"], events=20
        ),
    )
    assert project.run().measured == ["cpu", "elements"]
    project.with_emulated_gpu()
    assert project.run().measured == ["elements", "sorts"]
    assert {cell["status"] for cell in project.table("cells")} == {"ok"}
    assert project.table("cells")[-1]["gpu"].startswith("Emulated GPU (sm_86")
    for row in project.table("builds", backend="cuda"):
        assert int(row["registers"]) > 0
        assert f"{row['shape']}: 1.00" in row["shapes_tried"]


def test_conda_runs_and_keys_timed_jobs_on_its_own_python(project):
    needs("conda")
    project.configure(sorts=SORTS, regions=benchmark("overhead", threads=1))
    Direct(project.folder).run()
    plain = project.table("samples")
    with_conda = ("--cores", "8", "--sdm", "conda")
    assert project.run(*with_conda).measured == ["regions", "sorts"]
    assert {cell["status"] for cell in project.table("cells")} == {"ok"}
    header = json.loads(
        (project.folder / project.table("cells")[0]["source"]).read_text().split("\n")[0]
    )
    assert os.path.realpath(header["python"]).startswith(str(project.folder / ".snakemake/conda"))
    script = "import platform, numpy; print(platform.python_version(), numpy.__version__)"
    versions = subprocess.check_output([header["python"], "-I", "-c", script], text=True).split()
    assert versions == [header["machine"]["versions"][name] for name in ("python", "numpy")]
    assert project.run(*with_conda).measured == []
    assert project.run().measured == []
    assert project.table("samples") == plain


def test_imports_in_a_campaign(project):
    shutil.copytree(REPOSITORY / "examples", project.folder / "examples")
    config = project.folder / "examples/logs/campaign.yaml"
    config.write_text(config.read_text() + "  lost: [nothing/*.out, Snakefile]\n")
    opened = project.folder / "opened"
    project.at_python_start(f"""
        import sys
        @sys.addaudithook
        def note(event, arguments):
            if event == "open" and str(arguments[0]).endswith((".out", "timings.csv")):
                print(arguments[0], file=open({str(opened)!r}, "a"))
        """)
    outcome = project.run("--configfile", config)
    for text in ("nothing/*.out matches no file", "Snakefile: no reader knows its format"):
        assert text in outcome.output
        assert text in project.report
    (row,) = project.table("comparisons")
    assert (float(row["ratio"]), row["paired"], row["verdict"], row["low"]) == (
        pytest.approx(10.375 / 12.7),
        "False",
        "inconclusive",
        "",
    )
    (row,) = project.table("samples", benchmark="solver")
    assert [row[name] for name in ("n", "version", "value", "source", "line")] == [
        "64",
        "2",
        "1.25",
        "examples/logs/solver_n64.out",
        "2",
    ]

    opened.unlink()
    project.write("examples/logs/solver_n128.out", "solver version 2\nelapsed: 9 s\n")
    project.run("--configfile", config)
    assert set(opened.read_text().split()) == {"examples/logs/solver_n128.out"}
    assert project.table("cells", n="128")[0]["reason"].startswith("wrong answer")
