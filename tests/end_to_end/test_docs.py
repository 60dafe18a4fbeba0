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
from project import MPI_AS_ROOT, REPOSITORY, needs

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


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


def test_the_library_example():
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
def test_a_configuration_is_valid_and_a_small_one_runs(direct, text):
    path = direct.write("config/config.yaml", text)
    configuration = load_configuration([path], {})
    if "~/" in text:  # it needs the reader's own checkout
        assert configuration.benchmarks
    elif configuration.platforms:
        assert expand(configuration)
    else:
        needs("make", "cc", "addr2line", *["clang", "mpicc"] * ("regions:" in text))
        shutil.copytree(REPOSITORY / "examples", direct.folder / "examples")
        direct.environment |= MPI_AS_ROOT
        direct.run()
        cells = [cell for cell in direct.table("cells") if cell["reason"] != NOT_REACHED]
        assert {cell["status"] for cell in cells if "2 nodes" not in cell["reason"]} == {"ok"}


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
