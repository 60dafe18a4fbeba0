"""The package's own source: which files can change a result, and a copy for the jobs to run."""

import ast
import functools
import hashlib
from pathlib import Path, PurePosixPath

from kernelsweep.files import digest

PACKAGE = "kernelsweep"
ROOT = Path(__file__).parent.parent
# A timed job calls these only to name its result and to know when to stop.
_OUTSIDE_KEYS = ("analysis/", "campaign/", "logs/", "pipeline/", "report/", "wording.py")
_SUFFIXES = (".py", ".c", ".cu", ".h", ".json", ".gz", ".html", ".css", ".js")


class Code:
    """Read once, so that an edit during a campaign cannot be measured under the old key."""

    def __init__(self, root: Path = ROOT) -> None:
        self._files = {
            path.relative_to(root).as_posix(): path.read_bytes()
            for path in sorted(root.rglob("[!.]*"))
            if path.suffix in _SUFFIXES and path.is_file()
        }
        self._hashes = {
            name: hashlib.sha256(data).hexdigest() for name, data in self._files.items()
        }
        self.key = functools.cache(self._key)
        self._needs = functools.cache(self._needs_of)

    def _file_of(self, module: str) -> str | None:
        stem = module.removeprefix(f"{PACKAGE}.").replace(".", "/")
        candidates = (f"{stem}.py", f"{stem}/__init__.py") if module.startswith(PACKAGE) else ()
        return next((name for name in candidates if name in self._files), None)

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
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                needs.update(self._file_of(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                above = (PACKAGE, *folder.parts)[: len(folder.parts) + 2 - node.level]
                module = ".".join(filter(None, [*(above if node.level else ()), node.module]))
                needs.update(
                    self._file_of(f"{module}.{alias.name}") or self._file_of(module)
                    for alias in node.names
                )
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value:
                named = f"{folder}/{node.value}"
                needs.update(f for f in self._files if f == named or f.startswith(f"{named}/"))
        return {need for need in needs if need and not need.startswith(_OUTSIDE_KEYS)}

    def closure(self, *modules: str) -> set[str]:
        pending = [name for module in modules if (name := self._file_of(module))]
        found = set(pending)
        while pending:
            new = self._needs(pending.pop()) - found
            found |= new
            pending += new
        return found

    def _key(self, *modules: str) -> str:
        return digest({name: self._hashes[name] for name in self.closure(*modules)})

    def folder_key(self, folder: str = "") -> str:
        return digest({name: h for name, h in self._hashes.items() if name.startswith(folder)})

    def copy_to(self, folder: Path) -> None:
        for name, content in self._files.items():
            path = folder / PACKAGE / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
