"""Copy a command's sources to a private folder, and run its build there."""

import contextlib
import mmap
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.backends.artefact import read_facts
from kernelsweep.backends.shell import SetupFailed, after_setup, bash
from kernelsweep.files import locked, temporary_name
from kernelsweep.inputs.hashes import content_hash
from kernelsweep.inputs.observing import Files, inputs_of
from kernelsweep.inputs.tracing import merged
from kernelsweep.inputs.variables import redacted, secrets_in
from kernelsweep.layout import BUILDS
from kernelsweep.model.build import Facts
from kernelsweep.model.observed import Accesses
from kernelsweep.records import plain_data
from kernelsweep.suites.command import git
from kernelsweep.suites.command.observed_build import observed_build

TREE = "tree"
LINK = "link"  # in place of a file's digest: it is a symbolic link, and its source is the target
SHARED_FROM_BYTES = 2**26  # all builds share one read-only copy of a file this large
_UNTOUCHED = 10**9  # the time of such a copy, which a write would change
_COMPILED = (b"\x7fELF", b"!<ar")


def _holds(path: Path, text: bytes) -> bool:
    if path.is_symlink():
        return text in os.fsencode(os.readlink(path))
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0


def _place(source: str, copy: Path, expected: str, results: Path) -> None:
    def copy_to(path: Path) -> None:
        shutil.copy(source, path)
        # The source's own digest is kept, and is read again only if it has changed.
        if content_hash(source, results) != expected:
            sys.exit(f"{source} changed after the campaign started. Run it again.")

    copy.parent.mkdir(parents=True, exist_ok=True)
    if expected == LINK:
        copy.symlink_to(source)
    elif os.path.getsize(source) < SHARED_FROM_BYTES or os.access(source, os.X_OK):
        copy_to(copy)
        copy.chmod(copy.stat().st_mode | 0o200)
    else:
        shared = results / BUILDS / ".shared" / expected
        with locked(shared.with_suffix(".lock")):
            if not (shared.exists() and shared.stat().st_mtime == _UNTOUCHED):
                copy_to(partial := temporary_name(shared))
                partial.chmod(0o444)
                os.utime(partial, (_UNTOUCHED, _UNTOUCHED))
                partial.replace(shared)
            try:
                copy.hardlink_to(shared)
            except OSError:  # the file system has no hard links
                shutil.copy(shared, copy)


def _date_alike(tree: Path) -> None:
    """One time for all, whatever the order of copying. Stale objects among the sources are made
    older, or make would keep them and every variant would be the same program."""
    now = time.time() - 2
    for path in tree.rglob("*"):
        if path.is_file() and not path.is_symlink() and path.stat().st_nlink == 1:
            with path.open("rb") as file:
                os.utime(path, (now, now - 3600 * (file.read(4) in _COMPILED)))


def _why_it_failed(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 2**16))
        lines = file.read().decode(errors="replace").splitlines()
    errors = [line for line in lines if re.search("(?i)error|undefined reference", line)]
    is_missing = any(re.search("No such file|No rule to make|not found", line) for line in lines)
    hint = "\n(the build sees only the files under `sources`, or those of its `rev`)" * is_missing
    return "\n".join(errors[:2] or lines[-3:]) + f"\nsee {log}{hint}"


def build_in(
    folder: Path,
    script: str,
    setup: str,
    variables: dict[str, str],
    origin: str,
    commit: str | None,
    committed: list[str],
    files: dict[str, list[str]],
    is_a_revision: bool,
    like: str | None = None,
) -> Facts:
    """`committed` names the files that come from the commit, and `files` are copied from disk.

    `like` is the folder of a build that reads the same, so that this one is not traced.
    """
    tree, log, results = folder / TREE, folder / "build.log", folder.parents[1]

    def lay_out() -> None:
        shutil.rmtree(tree, ignore_errors=True)
        tree.mkdir()
        if commit:
            git.export(Path(origin), commit, committed, tree)
        for name, (source, expected) in files.items():
            _place(source, tree / name, expected, results)
        _date_alike(tree)

    def run(command: Sequence[str]) -> int:
        lay_out()
        lent = (
            git.history_in(tree, Path(origin), commit)
            if is_a_revision
            else contextlib.nullcontext()
        )
        with lent, log.open("wb") as file:
            status = subprocess.call(command, cwd=tree, env=environment, stdout=file, stderr=file)
        log.write_bytes(
            os.fsencode(redacted(os.fsdecode(log.read_bytes()), secrets_in(environment)))
        )
        return status

    def tags(trace: Accesses) -> list[Accesses]:
        has_looked = is_a_revision and any(p.endswith("/.git/refs/tags") for p in trace.list)
        return [git.where_tags_lie(Path(origin))] if has_looked else []

    # They are in the key too. Here, they let a dry run name the one that has changed.
    sources = Accesses([os.path.abspath(path) for path, hashed in files.values() if hashed != LINK])
    try:
        if not script:
            lay_out()
            observed = Files(results).observe(inputs_of(sources, results), {})
            return {"commit": commit, "observed": plain_data(observed)}
        environment, before = after_setup(setup, variables)
        facts: Facts | None
        if like:
            known = read_facts(Path(like))
            facts = (
                None if run(bash(script)) else {key: known[key] for key in ("observed", "compiler")}
            )
        else:
            facts = observed_build(
                folder, bash(script), run, environment, merged([before, sources]), tags
            )
        if not facts:
            sys.exit(_why_it_failed(log))
    except (SetupFailed, git.GitError, OSError) as error:
        sys.exit(str(error))
    # Such a build, one with an absolute run path for example, does not survive a move.
    place = str(tree.resolve())
    fixed = any(_holds(path, os.fsencode(place)) for path in tree.rglob("*"))
    return {**facts, "commit": commit, "needs_folder": place if fixed else None}
