"""What the manual shows must work."""

import re
import shutil

import numpy as np
import pytest

from kernelsweep.analysis.tables import NOT_REACHED
from kernelsweep.campaign.cells import expand
from kernelsweep.campaign.config import load_configuration
from project import REPOSITORY, needs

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
        needs("make", "cc", "addr2line", *["clang"] * ("regions:" in text))
        shutil.copytree(REPOSITORY / "examples", direct.folder / "examples")
        direct.run()
        cells = [cell for cell in direct.table("cells") if cell["reason"] != NOT_REACHED]
        assert {cell["status"] for cell in cells} == {"ok"}
