"""Fingerprints of what a user's command needs from outside its sources, on the machine that runs it.

Nothing is traced. A query lists the words that the command and its build files hold, and whichever
of them name a program, a header or a library here are hashed.
"""

import functools
import hashlib
import os
import re
import shutil
import string
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from kernelsweep.backends.shell import SetupFailed, environment_after
from kernelsweep.files import digest
from kernelsweep.model.machine import ToolQuery

# Variables that change what a compiler or a runtime does. Only a digest of their values is kept.
BUILD_VARIABLES = (
    "CC", "CXX", "FC", "F77", "F90", "NVCC", "CUDACXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS",
    "FCFLAGS", "NVCCFLAGS", "LDFLAGS", "LDLIBS", "RUSTFLAGS", "CPATH", "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
)  # fmt: skip
_RUN_PREFIXES = ("OMP_", "GOMP_", "KMP_", "LD_PRELOAD", "MALLOC_", "GLIBC_TUNABLES")
# The build tools call these compilers without naming them.
_DEFAULT_COMPILERS = ("cc", "c++", "g++", "f77", "gfortran")
_BUILD_TOOLS = {"make", "gmake", "cmake", "meson", "configure"}
_SCRIPT_SUFFIXES = (".py", ".sh", ".R", ".jl", ".pl", ".js", ".jar", ".rb", ".lua")
_SYSTEM_HEADERS = ("/usr/local/include", "/usr/include")
_WORD = re.compile(r"[\w./+-]+")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(re.sub(r"(?m)^[ \t]*#(?!!).*", "", text)))


@functools.cache
def content_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except PermissionError:  # some sites let a program be run but not read
        return f"{path.stat().st_size} bytes from {path.stat().st_mtime}"


@functools.cache
def _text(path: Path) -> str:
    readable = os.access(path, os.R_OK) and path.stat().st_size < 2**22
    return path.read_bytes().decode(errors="replace") if readable else ""


@functools.cache
def _libraries(program: Path, library_path: str) -> list[Path]:
    environment = {"PATH": os.defpath, "LD_LIBRARY_PATH": library_path}
    listed = subprocess.run(["ldd", program], env=environment, capture_output=True).stdout
    return [Path(os.fsdecode(path)) for path in re.findall(rb"=> (/.*) \(0x", listed)]


@functools.cache
def _program(word: str, search_path: str, folder: str | None) -> Path | None:
    """A relative word names a file only if the command runs in the user's own folder."""
    if "/" not in word and (found := shutil.which(word, path=search_path)):
        return Path(found)
    if not (word.startswith("/") or folder):
        return None
    path = Path(folder or "", word)
    runnable = os.path.isfile(path) and (
        os.access(path, os.X_OK) or word.endswith(_SCRIPT_SUFFIXES)
    )
    return path if runnable else None


def _programs(words: dict[str, str], search_path: str, folder: str | None) -> dict[str, Path]:
    """The programs that words name. `words` maps each as typed, which holds no secret, to its expansion."""
    found = {
        typed: path
        for typed, word in words.items()
        if (path := _program(word, search_path, folder))
    }
    for path in list(found.values()):  # a wrapper script names the program that does the work
        if _text(path).startswith("#!"):
            text = _text(path)
            named = words_in(
                text if text.partition("\n")[0].endswith("sh") else text.partition("\n")[0]
            )
            found |= {w: inner for w in named if (inner := _program(w, search_path, folder))}
    return found


def _headers(names: Iterable[str], folders: list[str]) -> set[Path]:
    found: set[Path] = set()
    pending = [(name, folders) for name in names]
    while pending:
        name, where = pending.pop()
        path = next(
            (
                p
                for p in (Path(os.path.normpath(Path(f, name))) for f in where)
                if os.path.isfile(p)
            ),
            None,
        )
        if path and path not in found:
            found.add(path)
            pending += [
                (inner, [str(path.parent), *folders]) for inner in INCLUDE.findall(_text(path))
            ]
    return found


def _build_inputs(words: set[str], includes: list[str]) -> Iterator[Path]:
    paths = {re.sub(r"^-(I|L|isystem)", "", word) for word in words}
    paths = {
        path
        for path in paths
        if path.startswith("/") and not path.startswith(("/dev", "/proc", "/sys"))
    }
    # A prefix often stands apart from its subfolders, as in -I$(PREFIX)/include.
    folders = [
        f
        for path in sorted(paths)
        for f in (path, f"{path}/include", f"{path}/lib")
        if os.path.isdir(f)
    ]
    linked = (
        f"{folder}/lib{w[2:]}.{kind}"
        for w in words
        if w.startswith("-l")
        for folder in folders
        for kind in ("a", "so")
    )
    sources = (
        p for p in paths if re.search(r"\.(h|hh|hpp|cuh|c|cc|cpp|cu|f|f90|F90|a|o|so|mk)$", p)
    )
    files = [Path(path) for path in (*sources, *linked) if os.path.isfile(path)]
    yield from files
    yield from _headers(includes, [*folders, *_SYSTEM_HEADERS])
    for file in files:
        yield from _headers(INCLUDE.findall(_text(file)), [str(file.parent), *folders])


def fingerprint(query: ToolQuery) -> dict[str, str]:
    """A hash for each program by name, and one for everything else."""
    try:
        environment = environment_after(query.setup, query.variables)
    except SetupFailed:
        return {"setup": "failed"}
    words = set(query.words)

    def expanded(word: str) -> str:
        return os.path.expanduser(string.Template(word).safe_substitute(environment))

    if query.is_build:
        variables = {name: environment.get(name, "") for name in BUILD_VARIABLES}
        words |= words_in(" ".join(variables.values()))
        words.update(
            _DEFAULT_COMPILERS if {os.path.basename(w) for w in words} & _BUILD_TOOLS else ()
        )
    else:
        variables = {
            name: value for name, value in environment.items() if name.startswith(_RUN_PREFIXES)
        }
    search_path, own = environment.get("PATH", os.defpath), query.folder
    entered = (os.path.join(own or "", expanded(folder)) for folder in query.entered)
    programs: dict[str, Path] = {}
    for folder in (own, *(folder for folder in entered if own or os.path.isabs(folder))):
        programs |= _programs({word: expanded(word) for word in words}, search_path, folder)
    if query.is_build:
        files = set(_build_inputs(set(map(expanded, words)), query.includes))
    else:
        library_path = environment.get("LD_LIBRARY_PATH", "")
        files = {
            library for path in programs.values() for library in _libraries(path, library_path)
        }
    others = digest(sorted(map(content_hash, files)), variables)
    return {word: content_hash(path) for word, path in sorted(programs.items())} | {
        "(others)": others
    }
