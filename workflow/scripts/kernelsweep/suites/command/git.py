"""Read commits without touching the user's work tree or index."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from kernelsweep.model.observed import Accesses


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


def first_parents(folder: Path, first: str, last: str, most: int) -> dict[str, str]:
    """`first` and the commits after it, oldest first: each shortened, with its subject."""
    start, end = commit_of(folder, first or "HEAD"), commit_of(folder, last or "HEAD")
    if git(folder, "rev-list", "--max-count=1", f"{end}..{start}"):
        raise GitError(f"{first} does not come before {last or 'HEAD'}")
    log = ("log", "-z", "--first-parent", "--no-show-signature", "--format=%H %s")
    lines = _names(git(folder, *log, f"--max-count={most}", f"{start}..{end}"))
    lines += _names(git(folder, *log, "--max-count=1", start))
    return {line[:12]: line.partition(" ")[2] for line in reversed(lines)}


def _entries(folder: Path, commit: str) -> Iterator[tuple[str, str, str]]:
    """The name, the kind and the object of each file or submodule under the folder."""
    for entry in _names(git(folder, "ls-tree", "-r", "-z", commit)):
        about, name = entry.split("\t", 1)
        yield name, about.split()[1], about.split()[2]


def _submodules(folder: Path, commit: str) -> Iterator[tuple[str, str]]:
    """Each with the commit that its parent records. One that was never checked out is left out."""
    for name, kind, recorded in _entries(folder, commit):
        if kind == "commit" and (folder / name / ".git").exists():
            yield name, recorded


def files_in(folder: Path, commit: str) -> list[str]:
    """Those under the folder, and in its submodules."""
    names = [name for name, kind, _ in _entries(folder, commit) if kind == "blob"]
    for name, recorded in _submodules(folder, commit):
        try:
            names += (f"{name}/{inner}" for inner in files_in(folder / name, recorded))
        except GitError:
            raise GitError(
                f"the submodule {name} lacks commit {recorded[:12]}; fetch it there"
            ) from None
    return names


def tracked_files(folder: Path) -> list[str]:
    names = _names(git(folder, "ls-files", "-z"))
    inner = (
        name
        for name in names
        if (folder / name / ".git").exists() and not (folder / name).is_symlink()
    )
    return names + [f"{name}/{file}" for name in inner for file in tracked_files(folder / name)]


def _line(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(folder, *arguments)).removesuffix("\n")


def export(folder: Path, commit: str, names: Collection[str], destination: Path) -> None:
    own = set(names)
    for module, recorded in _submodules(folder, commit):
        inner = {name for name in own if name.startswith(f"{module}/")}
        export(
            folder / module,
            recorded,
            [n.removeprefix(f"{module}/") for n in inner],
            destination / module,
        )
        own -= inner
    prefix, repository = (
        _line(folder, "rev-parse", asked) for asked in ("--show-prefix", "--absolute-git-dir")
    )
    destination.mkdir(parents=True, exist_ok=True)
    # From the top, since attributes there can say how files are checked out, as Git LFS does.
    with tempfile.TemporaryDirectory(dir=destination.parent.resolve()) as scratch:
        top, index = Path(scratch, "top"), f"{scratch}/index"
        (top / prefix).mkdir(parents=True)
        private = ("--git-dir", repository, "--work-tree", str(top), "-c", "core.splitIndex=false")
        git(top, *private, "read-tree", "--no-sparse-checkout", commit, index=index)
        listed = b"".join(os.fsencode(prefix + name) + b"\0" for name in own)
        git(top, *private, "checkout-index", "--stdin", "-z", stdin=listed, index=index)
        shutil.copytree(
            top / prefix, destination, symlinks=True, copy_function=os.rename, dirs_exist_ok=True
        )


def _common_folder(folder: Path) -> Path:
    return Path(os.path.abspath(folder / _line(folder, "rev-parse", "--git-common-dir")))


def where_tags_lie(folder: Path) -> Accesses:
    common = _common_folder(folder)
    paths = [common / "packed-refs", common / "reftable/tables.list", common / "refs/tags"]
    paths += paths[-1].rglob("*")
    return Accesses(
        [str(p) for p in paths if not p.is_dir()], list=[str(p) for p in paths if p.is_dir()]
    )


@contextlib.contextmanager
def history_in(tree: Path, folder: Path, commit: str | None) -> Iterator[None]:
    """Lend the copy a .git that borrows the user's objects, for a build that runs `git describe`."""
    git(
        tree,
        "clone",
        "--quiet",
        "--bare",
        "--shared",
        "--template=",
        str(_common_folder(folder)),
        ".git",
    )
    try:
        git(tree, "config", "core.bare", "false")
        git(tree, "update-ref", "--no-deref", "HEAD", commit or commit_of(folder, "HEAD"))
        git(tree, "read-tree", "HEAD")
        yield
    finally:
        shutil.rmtree(tree / ".git", ignore_errors=True)
