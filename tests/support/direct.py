"""A campaign without Snakemake. Each run is a fork of a server that has imported our libraries."""

import importlib
import multiprocessing
import os
import runpy
import sys
import traceback
from pathlib import Path

from project import REPOSITORY, Folder

KEPT_BUILDS = Path(os.environ.get("KERNELSWEEP_TEST_BUILDS", REPOSITORY / ".pytest_cache/d/builds"))
_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(
    [
        "direct",
        "jinja2",
        "llvmlite.binding",
        "matplotlib.figure",
        "pandas",
        "psutil",
        "pydantic.main",
        "pynvml",
        "pytest",
        "yaml",
    ]
    + [f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")]
)


def _run(folder, environment, options, writes_figures, answer):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, str(folder / "workflow/scripts"))  # the folder's own copy, if it has one
    try:
        if (folder / "site/sitecustomize.py").exists():
            runpy.run_path("site/sitecustomize.py")
        if not writes_figures:
            importlib.import_module("kernelsweep.report.figures.style").save = lambda *_: None
        answer.send(importlib.import_module("in_process").run(options, KEPT_BUILDS))
    except BaseException:
        answer.send((2, traceback.format_exc()))


class Direct(Folder):
    writes_figures = False  # which would be most of a small run's time

    def execute(self, *options):
        """Takes `report`, as in `kernelsweep report`, `--configfile FILE` and `--config KEY=VALUE`."""
        receiver, sender = _forking.Pipe(duplex=False)
        arguments = (self.folder, self.environment, options, self.writes_figures, sender)
        child = _forking.Process(target=_run, args=arguments)
        child.start()
        sender.close()
        try:
            return receiver.recv()
        finally:
            child.join()
