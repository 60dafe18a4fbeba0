"""A key covers every file that its module really loads."""

import re
import shutil
import subprocess
import sys

import pytest

from kernelsweep.plan.code import ROOT, Code

MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
    for path in sorted((*ROOT.glob("kernels/**/*.py"), *ROOT.glob("suites/*/*.py")))
    if re.search(r"^def (build|build_in|sample|program)\(", path.read_text(), re.MULTILINE)
]
# Forks once for each module, since importing numba anew for each would take most of a minute.
LOADED = """
import importlib, os, sys, numba, llvmlite.ir
for module in sys.argv[1:]:
    if not os.fork():
        importlib.import_module(module)
        print(*(getattr(m, "__file__", "") for m in [*sys.modules.values()]), sep="|", flush=True)
        os._exit(0)
    assert os.wait()[1] == 0
"""


def test_the_closure_holds_what_python_imports():
    lines = subprocess.check_output(
        [sys.executable, "-c", LOADED, *MODULES], cwd=ROOT.parent, text=True
    )
    code = Code()
    assert len(MODULES) > 20
    for module, line in zip(MODULES, lines.splitlines(), strict=True):
        loaded = {
            file.removeprefix(f"{ROOT.parent}/")
            for file in line.split("|")
            if file.startswith(f"{ROOT}/")
        }
        # They only word messages, and name folders.
        harmless = {"kernelsweep/wording.py", "kernelsweep/layout.py"}
        missed = {name for name in loaded - harmless if not name.endswith("__init__.py")}
        assert missed <= code.closure(module), module


def test_the_closure_follows_every_kind_of_import_and_named_files(tmp_path):
    files = {
        "a/top.py": "from . import near\nfrom ..b.far import x\ndef f():\n import kernelsweep.b.late\n'k.cu'",
        "a/near.py": "from kernelsweep.b import CONSTANT\nfrom kernelsweep.readers import reader",
        **dict.fromkeys(["b/far.py", "b/late.py", "b/__init__.py", "a/k.cu"], ""),
    }
    for name, text in (
        files | dict.fromkeys(["a/other.cu", "b/unused.py", "readers/reader.py"], "")
    ).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert Code(root=tmp_path).closure("kernelsweep.a.top") == {
        f"kernelsweep/{name}" for name in files
    }


@pytest.mark.parametrize(
    "name",
    ["parsing/attempts.py", "readers/attempt.py", "store/attempts.py", "analysis/machines.py"],
)
def test_an_edit_to_what_parses_an_attempt_empties_the_cache(tmp_path, name):
    root = shutil.copytree(ROOT, tmp_path / "package")
    before = Code(root=root).parser_key
    (root / name).write_text((root / name).read_text() + "EDITED = True\n")
    assert Code(root=root).parser_key != before
