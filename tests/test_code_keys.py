"""A key covers every file that its module really loads."""

import subprocess
import sys

import pytest

from kernelsweep.plan.code import ROOT, Code

MODULES = [
    f"kernelsweep.{path.relative_to(ROOT).with_suffix('').as_posix().replace('/', '.')}"
    for path in sorted(ROOT.glob("suites/*/*.py"))
    if "\ndef build(" in path.read_text() or "\ndef sample(" in path.read_text()
]


@pytest.mark.parametrize("module", MODULES)
def test_the_closure_holds_what_python_imports(module):
    script = (
        f"import sys, {module}\nfor m in [*sys.modules.values()]: print(getattr(m, '__file__', ''))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT.parent, text=True)
    own = {
        line.removeprefix(f"{ROOT}/") for line in loaded.splitlines() if line.startswith(f"{ROOT}/")
    }
    registry = {
        "suites/interface.py",
        "logs/metric.py",
        "wording.py",
        "backends/targets.py",
        "backends/probe.py",
    }
    missed = {name for name in own - registry if not name.endswith("__init__.py")} - Code().closure(
        module
    )
    assert not missed


def test_the_closure_follows_every_kind_of_import_and_named_files(tmp_path):
    files = {
        "a/top.py": "from . import near\nfrom ..b.far import x\ndef f():\n import kernelsweep.b.late\n'k.cu'",
        "a/near.py": "from kernelsweep.b import CONSTANT\nfrom kernelsweep.readers import reader",
        **dict.fromkeys(["b/far.py", "b/late.py", "b/__init__.py", "a/k.cu"], ""),
    }
    for name, text in (
        files | dict.fromkeys(["a/other.cu", "b/unused.py", "logs/reader.py"], "")
    ).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert Code(tmp_path).closure("kernelsweep.a.top") == set(files)
