"""A campaign's folder, and a copy of the checkout that is run through real Snakemake."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

REPOSITORY = Path(__file__).parents[2]
SHARED = REPOSITORY.parent / "shared"
NO_SHARED = "the real logs and reference values in ../shared are missing"
EMULATOR = REPOSITORY / "tests" / "emulator"
TESTS_ALL = bool(os.environ.get("KERNELSWEEP_TEST_ALL"))  # or else one case of each slow kind
MPI_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# Run by each rank, it writes down where it finds itself.
WHERE = 'echo "${SLURMD_NODENAME:-$(uname -n)} $(taskset -cp $$ | cut -d: -f2)" >>"$1"'


needs_shared = pytest.mark.skipif(not SHARED.exists(), reason=NO_SHARED)


def needs(*programs):
    """CI installs every tool, so there a missing one is an error."""
    for program in programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def own_lines(output):
    """Without the line that Snakemake prints for any workflow with a profile."""
    return [
        line for line in output.splitlines() if line and "workflow specific profile" not in line
    ]


def benchmark(suite, compare=None, budget=0, **matrix):
    return {"suite": suite, "matrix": matrix, "budget": budget, "compare": compare or ""}


def command(run, budget=0, **settings):
    return {"suite": "command", "run": run, "budget": budget, **settings}


@dataclass
class Ended:
    exit: int
    output: str
    measured: list[str]  # the benchmark of each new attempt
    built: int  # build jobs


class Folder:
    """Where a campaign runs. A subclass says how, in `execute`."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def configure(self, **benchmarks):
        self.write(
            "config/config.yaml", yaml.safe_dump({"benchmarks": benchmarks}, sort_keys=False)
        )

    def with_own_code(self):
        """A copy of the package, for a test to edit. Bytecode comes along, and stays valid."""
        shutil.copytree(REPOSITORY / "workflow", self.folder / "workflow")
        return self

    def copy_of(self, other):
        shutil.rmtree(self.folder)
        shutil.copytree(other, self.folder, symlinks=True)
        return self

    def source(self, name):
        return self.folder / "workflow/scripts/kernelsweep" / name

    def edit(self, name, old=None, new="\n# edited\n"):
        """Returns a function that reverts the edit."""
        before = self.source(name).read_text()
        assert old is None or old in before
        self.source(name).write_text(before.replace(old, new) if old else before + new)
        return lambda: self.source(name).write_text(before)

    def at_python_start(self, code):
        """Run this code in every Python process of the pipeline."""
        self.environment["PYTHONPATH"] = str(self.write("site/sitecustomize.py", code).parent)

    def with_emulated_gpu(self):
        needs("gcc", "g++")
        library = self.folder / "libcuda.so.1"
        subprocess.run(
            ["gcc", "-shared", "-fPIC", "-o", library, EMULATOR / "libcuda.c"], check=True
        )
        self.environment |= {"LD_LIBRARY_PATH": str(self.folder), "PYTHONPATH": str(EMULATOR)}

    def raw(self):
        files = (path for path in (self.folder / "results/raw").rglob("*") if path.is_file())
        return {path.relative_to(self.folder): path.read_bytes() for path in sorted(files)}

    def attempts(self):
        return [[json.loads(line) for line in text.splitlines()] for text in self.raw().values()]

    def run(self, *options, expect=0):
        before = self.raw()
        status, output = self.execute(*options)
        assert status == expect, output
        assert "Traceback" not in output, output
        after = self.raw()
        assert before.items() <= after.items(), "a raw file was changed or removed"
        measured = sorted(path.parts[2] for path in after.keys() - before.keys())
        return Ended(status, output, measured, len(re.findall(r"\] Building ", output)))

    def table(self, name, /, **wanted):
        with (self.folder / f"results/tables/{name}.csv").open(newline="") as file:
            return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]

    @property
    def report(self):
        return (self.folder / "results/report.html").read_text()


class Project(Folder):
    program = (sys.executable, "-m", "snakemake")

    def __init__(self, folder):
        super().__init__(folder)
        self.with_own_code()
        for name in ("config", "profiles"):
            shutil.copytree(REPOSITORY / name, folder / name)
        shutil.copy(REPOSITORY / "Snakefile", folder)
        (folder / "slurm").symlink_to("config/slurm")
        # Figures would be much of a small run's time, so a test that needs them calls this.
        self.with_figures = self.edit("report/figures/style.py", new="\nsave = lambda *_: None\n")

    def start(self, *options):
        return subprocess.Popen(
            [*self.program, *(options or ("--cores", "8"))],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # A shell's background job ignores Ctrl-C, and its children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def execute(self, *options):
        process = self.start(*options)
        output, _ = process.communicate()
        return process.returncode, output


class Installed(Project):
    """A folder with no workflow of its own, where `kernelsweep` is the command."""

    program = (Path(sys.executable).with_name("kernelsweep"),)

    def __init__(self, folder):
        Folder.__init__(self, folder)


def shapes_in(folder):
    """Each launch shape of a GPU build."""
    return sorted(path.parent for path in folder.rglob("kernel.cubin"))
