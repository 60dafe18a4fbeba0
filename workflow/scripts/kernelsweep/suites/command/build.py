"""Copy a command's sources to a private folder, and run its build there."""

import mmap
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from kernelsweep.backends.shell import SetupFailed, bash, environment_after
from kernelsweep.backends.tools import content_hash
from kernelsweep.model.build import Facts
from kernelsweep.suites.command import git

TREE = "tree"
_COMPILED = (b"\x7fELF", b"!<ar")


def _holds(path: Path, text: bytes) -> bool:
    if path.is_symlink():
        return text in os.fsencode(os.readlink(path))
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0


def _copy(tree: Path, files: dict[str, list[str]]) -> None:
    for name, (source, expected) in files.items():
        copy = tree / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
        copy.chmod(copy.stat().st_mode | 0o200)
        if content_hash(copy) != expected:
            sys.exit(f"{source} changed after the campaign started. Run it again.")
    # One time for all, whatever the order of copying. Stale objects among the sources are made
    # older, or make would keep them and every variant would be the same program.
    now = time.time() - 2
    for path in tree.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                os.utime(path, (now, now - 3600 * (file.read(4) in _COMPILED)))


def build_in(
    folder: Path,
    script: str,
    setup: str,
    variables: dict[str, str],
    origin: str,
    commit: str | None,
    committed: list[str],
    files: dict[str, list[str]],
) -> Facts:
    """`committed` names the files that come from the commit, and `files` are copied from disk."""
    tree = folder / TREE
    tree.mkdir()
    try:
        if commit:
            git.export(Path(origin), commit, committed, tree)
        _copy(tree, files)
        environment = environment_after(setup, variables)
    except (SetupFailed, git.GitError, OSError) as error:
        sys.exit(str(error))
    if not script:
        return {"commit": commit}
    with (folder / "build.log").open("w+b") as log:
        status = subprocess.call(bash(script), cwd=tree, env=environment, stdout=log, stderr=log)
        if status:
            log.seek(max(0, log.tell() - 2**16))
            lines = log.read().decode(errors="replace").splitlines()
            errors = [line for line in lines if "error" in line.lower()]
            missing = any(
                "No such file" in line or "No rule to make" in line or "not found" in line
                for line in lines
            )
            hint = (
                "\n(the build sees only the files under `sources`, or those of its `rev`)"
                if missing
                else ""
            )
            sys.exit("\n".join(errors[:2] or lines[-3:]) + f"\nsee {folder / 'build.log'}{hint}")
    # Such a build, one with an absolute run path for example, does not survive a move.
    place = str(tree.resolve())
    fixed = any(_holds(path, os.fsencode(place)) for path in tree.rglob("*"))
    return {"commit": commit, "needs_folder": place if fixed else None}
