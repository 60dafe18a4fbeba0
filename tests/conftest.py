import functools
import importlib
import importlib.util
import os
import sys

import pytest
from hypothesis import settings

from kernelsweep.backends.probe import probe_hardware
from kernelsweep.backends.targets import CPU_BACKENDS, target_for
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Target
from project import EMULATOR, Project, needs

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my checkout")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """built(builder, backend or target, **options) is the build's folder."""

    @functools.cache
    def build(builder, target, **options):
        if target == "cuda":
            target = Target("cuda", "sm_80")
        elif isinstance(target, str):
            try:
                target = target_for(target, probe_hardware())
            except Unavailable as reason:
                pytest.skip(str(reason))
        folder = tmp_path_factory.mktemp("build")
        module = importlib.import_module(f"kernelsweep.suites.{builder}")
        module.build(target, **options).save(folder)
        return folder

    return build


@pytest.fixture(scope="session", params=CPU_BACKENDS)
def cpu_backend(request):
    return request.param


@pytest.fixture(scope="module")
def gpu():
    """The real GPU with KERNELSWEEP_TEST_GPU=1, else the emulation. Gives the target to build for."""
    if os.environ.get("KERNELSWEEP_TEST_GPU"):
        yield target_for("cuda", probe_hardware())
        return
    needs("g++")
    spec = importlib.util.spec_from_file_location("cupy", EMULATOR / "cupy.py")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules["cupy"])
        yield "cuda"
