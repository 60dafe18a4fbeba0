"""Read commits without touching the user's work tree or index."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path


class GitError(Exception):
    """The message is git's own."""


def git(folder: Path, *arguments: str, stdin: bytes = b"", index: str = "") -> bytes:
    # A hook that starts a campaign has these set to the repository that it runs in.
    environment = {
        k: v
        for k, v in os.environ.items()
        if k not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    environment |= {"GIT_INDEX_FILE": index} if index else {}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], input=stdin, env=environment, capture_output=True
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    return done.stdout


def _names(listed: bytes) -> list[str]:
    return os.fsdecode(listed).split("\0")[:-1]


def commit_of(folder: Path, revision: str) -> str:
    return (
        git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        .decode()
        .strip()
    )


def files_in(folder: Path, commit: str) -> dict[str, str]:
    """The blob of each file under the folder. Submodules are left out."""
    entries = (entry.split("\t", 1) for entry in _names(git(folder, "ls-tree", "-r", "-z", commit)))
    return {name: about.split()[2] for about, name in entries if about.split()[1] == "blob"}


def tracked_files(folder: Path) -> list[str]:
    return _names(git(folder, "ls-files", "-z"))


def contents(folder: Path, blobs: Iterable[str]) -> bytes:
    """The blobs' contents joined together, each after an empty line."""
    return git(
        folder, "cat-file", "--batch=", stdin="".join(f"{blob}\n" for blob in blobs).encode()
    )


def export(folder: Path, commit: str, names: Iterable[str], destination: Path) -> None:
    tree = git(folder, "rev-parse", f"{commit}:./").decode().strip()
    repository = git(folder, "rev-parse", "--absolute-git-dir").decode().strip()
    private = (
        "--git-dir",
        repository,
        "--work-tree",
        str(destination.resolve()),
        "-c",
        "core.splitIndex=false",
    )
    with tempfile.TemporaryDirectory() as scratch:
        index = f"{scratch}/index"
        git(destination, *private, "read-tree", "--no-sparse-checkout", tree, index=index)
        listed = b"".join(os.fsencode(name) + b"\0" for name in names)
        git(destination, *private, "checkout-index", "--stdin", "-z", stdin=listed, index=index)
