import compileall
import functools
import importlib
import importlib.metadata
import importlib.util
import os
import shutil
import sys

import pytest
from hypothesis import settings

from direct import KEPT_BUILDS, Direct
from kernelsweep.backends import in_process, transfer
from kernelsweep.backends.artefact import is_intact, save_build
from kernelsweep.backends.hardware import probe_hardware
from kernelsweep.backends.probe import probe
from kernelsweep.backends.targets import CPU_BACKENDS, target_for
from kernelsweep.files import digest, locked
from kernelsweep.kernels.me import library as me_library
from kernelsweep.kernels.sort import library as sort_library
from kernelsweep.model.failure import Unavailable
from kernelsweep.model.machine import Gpu, Target
from kernelsweep.plan.code import Code
from project import EMULATOR, NO_SHARED, REPOSITORY, SHARED, Installed, Project, needs

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
EMULATED = Target("cuda", "sm_86", shared_bytes=99 * 1024)  # as emulator/libcuda.c answers


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my checkout")


@pytest.fixture
def installed(tmp_path):
    return Installed(tmp_path / "my campaign")


@pytest.fixture
def direct(tmp_path):
    return Direct(tmp_path / "my campaign")


@pytest.fixture(scope="session")
def built():
    """built(builder, backend or target, **options) is the build's folder.

    It is kept for other workers and later runs, under a key of all that it is made from.
    """
    code, machine = Code(), probe()
    versions = (
        machine.versions,
        [d.version for d in importlib.metadata.distributions() if "nvrtc" in d.name],
    )

    @functools.cache
    def build(builder, target, **options):
        if target == "cuda":
            target = EMULATED
        elif isinstance(target, str):
            try:
                target = target_for(target, machine.hardware)
            except Unavailable as reason:
                pytest.skip(str(reason))
        module = f"kernelsweep.kernels.{builder}"
        key = digest(module, code.key(module), target, options, versions)
        with locked((folder := KEPT_BUILDS / key).with_suffix(".lock")):
            if not is_intact(folder):
                artefact = importlib.import_module(module).build(target, **options)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                save_build(artefact, folder)
        return folder

    return build


@pytest.fixture(scope="module")
def own_cache():
    """The library's builds stay out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(KEPT_BUILDS / "cache"))
        yield


@pytest.fixture(scope="session", params=CPU_BACKENDS)
def cpu_backend(request):
    return request.param


def forget_the_gpu():
    for cached in (in_process._hardware, in_process.available, in_process.built):
        cached.cache_clear()
    for cached in (me_library._gpu_kernel, sort_library._gpu_sorter, transfer._streams):
        cached.cache_clear()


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
        device = Gpu("Emulated GPU", EMULATED.processor, 2**30, "0", "0", EMULATED.shared_bytes)
        patch.setattr("kernelsweep.backends.hardware._gpu", lambda _ordinal: device)
        forget_the_gpu()
        yield "cuda"
        forget_the_gpu()


def pytest_sessionstart(session):
    """Or under PYTHONDONTWRITEBYTECODE, every copy of the package would be compiled anew."""
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(REPOSITORY / "workflow/scripts", quiet=2)


def pytest_terminal_summary(terminalreporter):
    if not SHARED.exists():
        terminalreporter.write_line(
            f"Not everything was tested: {NO_SHARED}.", yellow=True, bold=True
        )


def pytest_collection_modifyitems(items):
    """Slurm's tests mostly wait, and the conda test is long, so both should start early."""
    items.sort(key=lambda item: not any(word in item.nodeid for word in ("test_slurm", "conda")))
