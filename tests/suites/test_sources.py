"""What a private copy is made of, through real git."""

import subprocess

import pytest

from project import command, needs
from real_projects import WORK


@pytest.fixture
def git(direct):
    needs("git")

    def run(folder, line):
        options = ("user.name=test", "user.email=test@example.org", "protocol.file.allow=always")
        (direct.folder / folder).mkdir(exist_ok=True)
        for step in line.split("; "):
            subprocess.run(
                ["git", *(w for o in options for w in ("-c", o)), *step.split()],
                cwd=direct.folder / folder,
                check=True,
                capture_output=True,
            )

    return run


def milliseconds(direct):
    return [round(float(row["value"]) * 1000) for row in direct.table("samples", metric="work")]


@pytest.mark.parametrize("sources", [[], ["run.sh", "lib"]])
def test_a_submodule_is_taken_at_the_commit_that_its_parent_records(direct, git, sources):
    direct.write("lib/kernel.sh", "echo work: 10 ms")
    git("lib", "init; add .; commit -m fast")
    direct.write("app/run.sh", "sh lib/kernel.sh")
    git("app", "init; submodule add ../lib lib; add .; commit -m first")
    direct.write("app/lib/kernel.sh", "echo work: 20 ms")
    git("app/lib", "commit -am slow")
    git("app", "commit -am update")
    direct.write("app/lib/kernel.sh", "echo work: 30 ms")
    revisions = {"rev": ["HEAD~1", "HEAD", "worktree"]}
    direct.configure(
        b=command("sh run.sh", folder="app", sources=sources, matrix=revisions, metrics=WORK)
    )
    direct.run()
    assert milliseconds(direct) == [10, 20, 30]


def test_a_commit_and_the_work_tree_give_the_same_files(direct, git):
    direct.write("top/.gitattributes", "*.big filter=large\n")
    direct.write("top/app/common/text.big", "work: 10 ms\n")
    (direct.folder / "top/app/linked").symlink_to("common")
    git(
        "top",
        "init; config filter.large.clean rev; config filter.large.smudge rev; add .; commit -m first; tag -am x v7",
    )
    build = "test $(git describe) = v7; cp linked/text.big ."
    direct.configure(
        b=command(
            "cat text.big",
            folder="top/app",
            build=build,
            matrix={"rev": ["HEAD", "worktree"]},
            metrics=WORK,
        )
    )
    direct.run()
    assert milliseconds(direct) == [10, 10]
    assert direct.run().measured == []
    git("top", "tag -d v7; tag -am x v8")
    assert "the build failed" in direct.run(expect=1).output


def test_a_committed_link_that_leads_outside_is_followed(direct, git):
    (direct.folder / "app").mkdir()
    (direct.folder / "app/text").symlink_to(direct.folder / "outside")
    git("app", "init; add .; commit -m first")
    direct.configure(b=command("cat text", folder="app", matrix={"rev": "HEAD"}, metrics=WORK))
    for ms in (10, 20):
        direct.write("outside", f"work: {ms} ms\n")
        direct.run()
        assert milliseconds(direct) == [ms]


def test_builds_share_one_copy_of_a_large_source(direct):
    with (direct.folder / "large").open("wb") as file:
        file.truncate(2**26)
    direct.configure(
        b=command(
            "echo x >>large", sources="large", build="echo {n}", matrix={"n": [1, 2]}, rounds=2
        )
    )
    direct.run()
    copies = [path.stat() for path in direct.folder.glob("results/builds/*/tree/large")]
    assert [(copy.st_ino, copy.st_size) for copy in copies] == [(copies[0].st_ino, 2**26)] * 2
    assert (direct.folder / "large").stat().st_nlink == 1
