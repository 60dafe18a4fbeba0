"""Find and hash the files that a command's private copy is made of."""

import fnmatch
import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.inputs.hashes import content_hash
from kernelsweep.model.recipe import Workspace
from kernelsweep.suites.command import git
from kernelsweep.suites.command.build import LINK
from kernelsweep.suites.settings import SettingError

WORK_TREE = "worktree"  # as a `rev`: the files as they are now, committed or not
_LEFT_OUT = {".git", ".snakemake", ".venv", "__pycache__"}


@dataclass(frozen=True)
class Tree:
    files: dict[str, list[str]]  # by name in the copy: the path and its hash
    commit: str | None
    committed: list[str]  # the names that come from the commit


def _matches(name: Sequence[str], pattern: Sequence[str]) -> bool:
    """As glob would, by path parts; a pattern that names a folder takes all that is in it."""
    if not pattern or not name:
        return not pattern
    if pattern[0] == "**":
        return _matches(name, pattern[1:]) or _matches(name[1:], pattern)
    return fnmatch.fnmatchcase(name[0], pattern[0]) and _matches(name[1:], pattern[1:])


def _on_disk(folder: Path, pattern: str, workspace: Workspace) -> Iterator[str]:
    seen = {path.resolve() for path in (workspace.results, *workspace.config_files)}
    pending = [
        Path(folder, name)
        for name in glob.glob(os.path.expanduser(pattern), root_dir=folder, recursive=True)
    ]
    ours = workspace.results.resolve()
    while pending:
        path = pending.pop()
        real = path.resolve()
        if (
            real in seen
            or real.is_relative_to(ours)
            or _LEFT_OUT.intersection(Path(os.path.relpath(path, folder)).parts)
        ):
            continue
        if path.is_dir():
            seen.add(real)  # symbolic links can form a loop
            pending += sorted(path.iterdir(), key=Path.is_symlink, reverse=True)
        elif path.is_file():
            yield os.path.normpath(path)


def _laid_out(folder: Path, paths: set[str], results: Path) -> dict[str, list[str]]:
    """Files outside the folder lie in the copy as they do under their own common folder."""
    outside = {path for path in paths if os.path.relpath(path, folder).startswith("../")}
    common = (
        os.path.commonpath([os.path.dirname(os.path.abspath(p)) for p in outside])
        if outside
        else ""
    )
    files: dict[str, list[str]] = {}
    for path in sorted(paths):
        name = os.path.relpath(path, common if path in outside else folder)
        if name in files:
            raise SettingError(
                "sources", f"{files[name][0]} and {path} would both be copied to {name}."
            )
        files[name] = [path, content_hash(path, results)]
    return files


def find_tree(
    folder: Path, patterns: Sequence[str], revision: str | None, workspace: Workspace
) -> Tree:
    commit = git.commit_of(folder, revision) if revision not in (None, WORK_TREE) else None
    blobs = git.files_in(folder, commit) if commit else []
    tracked = (
        {os.path.normpath(folder / name) for name in git.tracked_files(folder)}
        if revision
        else set()
    )
    committed = set() if patterns else set(blobs)
    paths = (
        {path for path in tracked if os.path.isfile(path)} if not (patterns or commit) else set()
    )
    for pattern in patterns:
        parts = Path(pattern).parts
        in_commit = {name for name in blobs if _matches(name.split("/"), parts)}
        on_disk = set() if in_commit else set(_on_disk(folder, pattern, workspace))
        if not (in_commit or on_disk or commit):
            raise SettingError("sources", f"{pattern!r} matches no file in {folder.resolve()}.")
        committed |= in_commit
        # A driver that is not in git serves every commit; a tracked file never leaks into one.
        paths |= on_disk - tracked if commit else on_disk
    links = {}
    for path in sorted(tracked) if not (patterns or commit) else ():
        if os.path.islink(path) and os.path.isdir(path):  # as a commit has it
            links[os.path.relpath(path, folder)] = [os.readlink(path), LINK]
    files = _laid_out(folder, paths, workspace.results) | links
    if commit and not (files or committed):
        raise SettingError("sources", f"nothing matches in {revision}.")
    return Tree(files, commit, sorted(committed))


def find_inputs(
    folder: Path, patterns: Sequence[str], workspace: Workspace
) -> dict[str, list[str]]:
    """By its path from the folder: each file's own path, and its hash."""
    found: dict[str, list[str]] = {}
    for pattern in patterns:
        if not (paths := sorted(_on_disk(folder, pattern, workspace))):
            raise SettingError("inputs", f"{pattern!r} matches no file in {folder.resolve()}.")
        found |= {
            os.path.relpath(p, folder): [p, content_hash(p, workspace.results)] for p in paths
        }
    return found
