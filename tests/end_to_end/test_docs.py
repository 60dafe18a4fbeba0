"""What the manual shows must work."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

from kernelsweep.analysis.tables import NOT_REACHED
from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import load_configuration
from kernelsweep.campaign.schema import json_schema
from kernelsweep.report.ratios import TIMES
from project import MPI_AS_ROOT, REPOSITORY, SHARED, command, needs, needs_shared

PAGES = [
    REPOSITORY / "README.md",
    *sorted(REPOSITORY.glob("docs/*.md")),
    REPOSITORY / "config/README.md",
]


def blocks(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
        )
    ]


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("benchmarks/*.yaml")), ids=lambda p: p.stem)
def test_the_campaigns_behind_the_figures_are_valid(path, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    assert expand(load_configuration([path], {}))


def test_the_own_package_is_shown_as_it_is():
    shown = {block.values[0] for block in blocks("python") if block.id.startswith("extending")}
    assert shown == {
        path.read_text() for path in REPOSITORY.glob("examples/own-package/*/[a-z]*.py")
    }


def test_the_readme_shows_the_stencil_as_it_is():
    readme = PAGES[0].read_text()
    assert all(path.read_text() in readme for path in REPOSITORY.glob("examples/numba-stencil/*.*"))


def test_the_library_example(own_cache):
    (block,) = (block for block in blocks("python") if block.id.startswith("suites"))
    exec(block.values[0], found := {})
    assert found["keys"].tolist() == [1, 2, 3]
    assert np.all(found["squared"] > 0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_snakemakes_linter_is_content(project):
    assert "Congratulations" in project.run("--lint").output


@pytest.mark.parametrize("text", blocks("yaml"))
def test_a_configuration_runs(direct, text):
    campaign, direct.writes_figures = yaml.safe_load(text), True
    for benchmark in campaign.get("benchmarks", {}).values():
        benchmark["budget"] = min(2, benchmark.get("budget", 2))
    direct.write("config/config.yaml", yaml.safe_dump(campaign, sort_keys=False))
    needs("make", "cc", "addr2line", *["mpicc"] * ("regions:" in text))
    shutil.copytree(REPOSITORY / "examples", direct.folder / "examples")
    direct.environment |= MPI_AS_ROOT
    if "~/" in text:
        lay_out_the_readers_projects(direct)
    if "nvcc" in text:
        if not shutil.which("nvcc"):
            pytest.skip("nvcc is not installed")
        direct.environment["SLURM_GPUS_ON_NODE"] = "1"  # the stand-in launches no kernel
    direct.run()
    reasons = {cell["reason"] for cell in direct.table("cells")}
    assert all(
        re.fullmatch(f"|{NOT_REACHED}|needs . (nodes|CPUs).*|2 nodes need.*|no CUDA.*", why)
        for why in reasons
    )
    assert "" in reasons or "backend: cuda" in text


SORT_CU = r"""
    #include <stdio.h>
    __global__ void step(int* keys) { keys[threadIdx.x] += VERSION; }
    int main() { printf("sorting %d.00 ms\ntransfer 3.00 ms\ntotal 9.00 ms\nPASSED\n", 4 - VERSION); }
    """


def lay_out_the_readers_projects(direct):
    """Small stand-ins, each with two commits, the second of them much faster."""
    direct.environment["HOME"] = str(direct.folder)
    direct.write("my-project/sort.cu", SORT_CU)
    for side in ("old", "new"):
        direct.write(f"logs/{side}/log", (REPOSITORY / "tests/logs/mg-tput.txt").read_text())
    process = "madgraph4gpu/epochX/cudacpp/gg_ttgg.sa/SubProcesses/P1_Sigma_sm_gg_ttxgg"
    git = "git -c user.name=t -c user.email=t@example.org"
    for folder, program in (("my-project", "bench"), (process, "check_cpp.exe")):
        direct.write(f"{folder}/Makefile", f"{program}:\n\tinstall program {program}\n")
        for speed in (1, 9):
            line = f"EvtsPerSec[MatrixElems] (3)= ( {speed}.000000e+05 )  sec^-1"
            direct.write(f"{folder}/program", f"#!/bin/sh\nsleep {0.09 / speed}; echo '{line}'\n")
            script = f"git init && git add . && {git} commit -m c && git tag v{speed}.0"
            script += " && git branch -f base v1.0"
            assert in_a_shell(script, direct.folder / folder.split("/")[0]).returncode == 0


STUDIES = REPOSITORY / "examples/studies"


@pytest.mark.parametrize(
    ("name", "smaller", "answer"),
    [
        ("sorts", {"log2n": 8, "variant": ["v0", "v1"], "repeats": 1}, "v1 against v0"),
        ("temporaries", {"process": "g g > t t~"}, "first-use against numbered"),
        (
            "drell-yan",
            {"process": "u u~ > e+ e- g", "events": 2000, "backend": "none", "beams": "protons"},
            "next, speed up",
        ),
        (
            "scale-update",
            {"process": "u u~ > e+ e- g", "events": 2000, "backend": "none"},
            "Vectorising it",
        ),
        ("miniqmc", {"ranks": 1, "threads": [1, 2]}, "the region that wastes most"),
    ],
)
def test_a_study_runs_at_a_small_size(request, name, smaller, answer):
    direct = request.getfixturevalue("project" if name == "sorts" else "direct")
    campaign = yaml.safe_load((STUDIES / f"{name}.yaml").read_text())
    study = campaign["benchmarks"][name]
    study |= {"matrix": study["matrix"] | smaller, "budget": 0, "rounds": 1}
    direct.configure(study=study)
    direct.environment |= MPI_AS_ROOT | {"HOME": str(direct.folder)}
    if name == "sorts":
        direct.with_emulated_gpu()
    if name == "miniqmc":
        needs("mpirun", "addr2line")
        (program := direct.folder / "miniqmc/build/bin/miniqmc").parent.mkdir(parents=True)
        source = REPOSITORY / "examples/mpi-openmp/imbalance.c"
        subprocess.run(["cc", "-g", "-fopenmp", source, "-o", program], check=True)
    assert answer in direct.run().output


@needs_shared
def test_the_published_figures_are_those_of_the_logs(direct):
    (direct.folder / "published").symlink_to(SHARED / "logs")
    output = direct.run("--configfile", STUDIES / "published.yaml").output
    page = (REPOSITORY / "docs/studies.md").read_text()
    for figure in (
        "51%",
        f"1.014{TIMES}",
        "2,524 s",
        "72%",
        "13%",
        "11%",
        "17%",
        "39%",
        "59%",
        "2.4%",
    ):
        assert (figure in output, figure in page) == (True, True)


def test_every_command_of_the_manual_is_run_by_a_test():
    """A new one needs a test, and then a line here."""
    tests = [
        "make run|kernelsweep compare|snakemake --configfile examples/studies",  # in this file
        r"pip install \.|kernelsweep (init|run)",  # test_install.py
        "kernelsweep check-gpu",  # test_check_gpu.py
        "kernelsweep report",  # test_stored.py
        "snakemake --profile slurm",  # test_slurm.py
    ]
    lines = {line for block in blocks("sh") for line in block.values[0].splitlines()}
    assert {line for line in lines if not re.match("|".join(tests), line)} == {"make test"}


def test_make_run(direct):
    needs("make")
    direct.configure(b=command("true"))
    (link := direct.folder.with_name("campaign")).symlink_to(direct.folder)
    done = in_a_shell(f"make run ARGS='--directory {link}'", REPOSITORY)
    assert (done.returncode, "1 ok, 0 failed" in done.stdout) == (0, True), done.stderr


def test_the_workflow_runs_from_where_the_catalog_looks_for_it(project):
    usage = yaml.safe_load((REPOSITORY / ".snakemake-workflow-catalog.yml").read_text())["usage"]
    project.configure(b=command("true"))
    flags = usage["mandatory-flags"]["flags"].split()
    assert project.run(
        "--snakefile", "workflow/Snakefile", "--workflow-profile", "profiles/default", *flags
    ).measured == ["b"]


def test_the_schema_takes_every_campaign_of_ours_and_marks_a_wrong_key():
    files = [*REPOSITORY.glob("config/*.yaml"), *REPOSITORY.glob("examples/*/*.yaml")]
    for text in [path.read_text() for path in files] + [b.values[0] for b in blocks("yaml")]:
        jsonschema.validate(yaml.safe_load(text), json_schema())
    with pytest.raises(jsonschema.ValidationError, match="'run' was unexpected"):
        jsonschema.validate({"benchmarks": {"b": {"suite": "sort", "run": "x"}}}, json_schema())


def in_a_shell(line, folder, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | variables | {"PATH": path}
    return subprocess.run(
        line, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )


def test_the_compare_commands(tmp_path):
    (block,) = (block for block in blocks("sh") if block.id.startswith("changes"))
    for line in block.values[0].splitlines():
        done = in_a_shell(line, tmp_path)
        assert (done.returncode, " against " in done.stdout or " than " in done.stdout) == (0, True)


@pytest.mark.parametrize("job", blocks("yml"))
def test_the_gate_for_pull_requests_fails_a_slower_commit(tmp_path, job):
    needs("git", "make")
    assert yaml.safe_load(job)
    (campaign,) = (b.values[0] for b in blocks("yaml") if "[base, HEAD]" in b.values[0])
    (tmp_path / "speed.yaml").write_text(re.sub(r".*leave this line out\n", "", campaign))
    commit = "git add . && git -c user.name=t -c user.email=t@example.org commit -m change"
    for seconds in (0.01, 0.1):
        (tmp_path / "bench.sh").write_text(f"#!/bin/sh\nsleep {seconds}\n")
        assert in_a_shell(f"git init && {commit}", tmp_path).returncode == 0
    in_a_shell("git update-ref refs/remotes/origin/main HEAD~1", tmp_path)
    line = re.search("git branch .*", job)[0]
    done = in_a_shell(
        line, tmp_path, GITHUB_BASE_REF="main", CI_MERGE_REQUEST_DIFF_BASE_SHA="HEAD~1"
    )
    assert done.returncode == 1
    assert "HEAD is slower than base" in (tmp_path / "results/summary.md").read_text()
