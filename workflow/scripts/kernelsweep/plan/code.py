"""The source code of a campaign: which files can change a result, and a copy for the jobs to run."""

import ast
import functools
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from kernelsweep.files import atomic, digest
from kernelsweep.layout import CODE
from kernelsweep.readers.registry import READER_GROUP, installed_readers

PACKAGE = "kernelsweep"
ROOT = Path(__file__).parent.parent
# A timed job calls these only to name its result and to know when to stop.
_OUTSIDE_KEYS = re.compile(
    f"{PACKAGE}/(analysis/|readers/|layout|wording|units|model/(requests|results))"
)
_SUFFIXES = (".py", ".c", ".cu", ".h", ".json", ".gz", ".html", ".css", ".js")


def _other_package(name: str) -> dict[str, bytes]:
    """Every file, since we cannot know which of them it reads."""
    if not (spec := importlib.util.find_spec(name)):
        return {}
    if not spec.submodule_search_locations:  # a single module
        return {Path(str(spec.origin)).name: Path(str(spec.origin)).read_bytes()}
    return {
        f"{name}/{path.relative_to(folder)}": path.read_bytes()
        for folder in spec.submodule_search_locations
        for path in sorted(Path(folder).rglob("[!.]*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


class Code:
    """Read once, so that an edit during a campaign cannot be measured under the old key."""

    def __init__(self, suite_modules: Iterable[str] = (), root: Path = ROOT) -> None:
        self._files = {
            f"{PACKAGE}/{path.relative_to(root)}": path.read_bytes()
            for path in sorted(root.rglob("[!.]*"))
            if path.suffix in _SUFFIXES and path.is_file()
        }
        self._other = functools.cache(_other_package)
        readers = installed_readers().values()
        self._reader_packages = _packages(point.module for point in readers)
        for package in self._reader_packages | _packages(suite_modules):
            self._files |= self._other(package)
        # So that jobs find the readers under --sdm conda too, where nothing of ours is installed.
        listed = "".join(f"{point.name} = {point.value}\n" for point in readers)
        self._files["readers-0.dist-info/entry_points.txt"] = f"[{READER_GROUP}]\n{listed}".encode()
        self._files["readers-0.dist-info/METADATA"] = b"Name: readers\nVersion: 0\n"
        self._hashes = _hashed(self._files)
        self.key = functools.cache(self._key)
        self._needs = functools.cache(self._needs_of)

    def _file_of(self, module: str) -> str | None:
        stem = module.replace(".", "/")
        return min(self._files.keys() & {f"{stem}.py", f"{stem}/__init__.py"}, default=None)

    def _needs_of(self, name: str) -> set[str]:
        """The modules that a file imports, and the files or folders beside it that it names."""
        if not name.endswith(".py"):
            return set()
        folder = PurePosixPath(name).parent
        needs: set[str | None] = set()
        try:
            tree = ast.parse(self._files[name])
        except SyntaxError:  # its build or its sample will fail, and say why
            return set()
        beside = [f for f in self._files if f.startswith(f"{folder}/")]
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                needs.update(self._file_of(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                above = folder.parts[: len(folder.parts) + 1 - node.level] if node.level else ()
                module = ".".join(filter(None, [*above, node.module]))
                submodules = (self._file_of(f"{module}.{alias.name}") for alias in node.names)
                needs.update(file or self._file_of(module) for file in submodules)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value:
                named = f"{folder}/{node.value}"
                needs.update(f for f in beside if f == named or f.startswith(f"{named}/"))
        return {need for need in needs if need and not _OUTSIDE_KEYS.match(need)}

    def closure(self, *modules: str) -> set[str]:
        pending = [name for module in modules if (name := self._file_of(module))]
        found = set(pending)
        while pending:
            new = self._needs(pending.pop()) - found
            found |= new
            pending += new
        return found

    def _key(self, *modules: str) -> str:
        """Of our own modules with all that they need, and of other packages whole, with any library."""
        others = {package: _hashed(self._other(package)) for package in _packages(modules)}
        own = {name: self._hashes[name] for name in self.closure(*modules)}
        return digest(own, others, others and _installed_versions())

    def _key_under(self, *prefixes: str) -> str:
        return digest({name: h for name, h in self._hashes.items() if name.startswith(prefixes)})

    @functools.cached_property
    def whole_key(self) -> str:
        return self._key_under("")

    @functools.cached_property
    def parser_key(self) -> str:
        own = ("readers/", "model/", "store/", "analysis/", "parsing/", "units.py")
        return self._key_under(*(f"{PACKAGE}/{name}" for name in own), *self._reader_packages)

    @property
    def folder(self) -> str:
        return f"{CODE}/{self.whole_key}"

    def copy_to(self, results: Path) -> None:
        """Also mends a copy that has lost files."""
        for name, content in self._files.items():
            path = results / self.folder / name
            if not (path.exists() and path.read_bytes() == content):
                with atomic(path) as file:
                    file.write(content)
        os.utime(results / self.folder)  # marks it as in use


def _packages(modules: Iterable[str]) -> set[str]:
    """Other than ours."""
    return {module.partition(".")[0] for module in modules} - {PACKAGE, ""}


def _hashed(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _installed_versions() -> list[str]:
    """As the names of their folders, which is much quicker than reading each one's metadata."""
    return sorted({path.name for entry in sys.path for path in Path(entry).glob("*.dist-info")})
