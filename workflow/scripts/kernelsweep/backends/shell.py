"""The environment that a user's own commands run in."""

import functools
import os
import shutil
import string
import subprocess
import tempfile
from collections.abc import Mapping

from kernelsweep.inputs.tracing import tracing
from kernelsweep.inputs.variables import MAKE_VARIABLES, OF_AN_MPI_STEP, inherited
from kernelsweep.model.observed import Accesses

SETUP_TIMEOUT_S = 600
# Snakemake sets these to the whole machine, which a timed job reserves but may not use.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class SetupFailed(Exception):
    """The message holds what the set-up line printed."""


def bash(script: str) -> list[str]:
    return [shutil.which("bash") or "bash", "-e", "-o", "pipefail", "-c", script]


def users_environment() -> dict[str, str]:
    """This process's environment, without what the pipeline has put there."""
    ours = (*THREAD_VARIABLES, *MAKE_VARIABLES, "PYTHONPATH")
    kept = {k: v for k, v in os.environ.items() if not (k in ours or OF_AN_MPI_STEP.fullmatch(k))}
    if path := inherited().get("PYTHONPATH"):
        kept["PYTHONPATH"] = path
    return kept


@functools.cache
def _after(setup: str) -> tuple[dict[str, str], Accesses]:
    """The set-up line runs once, so that no sample's time includes it."""
    if not setup:
        return users_environment(), Accesses()
    # Files and not pipes, which a daemon that the line starts would hold open.
    with (
        tempfile.NamedTemporaryFile() as saved,
        tempfile.TemporaryFile() as printed,
        tracing() as tracer,
    ):
        # Not under -e, which `module` and activation scripts are not written for.
        script = f'{setup}\n[ $? = 0 ] && env -0 >"$0"'
        try:
            subprocess.run(
                tracer.command(["bash", "-c", script, saved.name], may_leave_daemons=True),
                env=users_environment(), timeout=SETUP_TIMEOUT_S,
                stdin=subprocess.DEVNULL, stdout=printed, stderr=printed,
            )  # fmt: skip
        except subprocess.TimeoutExpired:
            raise SetupFailed(f"`setup` timed out after {SETUP_TIMEOUT_S} s") from None
        if not (entries := os.fsdecode(saved.read()).split("\0")[:-1]):
            printed.seek(0)
            raise SetupFailed(
                f"`setup` failed: {printed.read()[-400:].decode(errors='replace').strip()}"
            )
        return dict(entry.split("=", 1) for entry in entries), tracer.trace()


forget_setups = _after.cache_clear


def after_setup(setup: str, variables: Mapping[str, str]) -> tuple[dict[str, str], Accesses]:
    """The environment, and what the set-up line touched.

    In a variable's value, $NAME stands for another variable and $$ for a dollar sign.
    """
    found, trace = _after(setup)
    environment = dict(found)
    environment.pop("BASH_ENV", None)  # which every sample's shell would read again
    for name, value in variables.items():
        template = string.Template(value)
        environment[name] = template.safe_substitute(
            {known: environment.get(known, "") for known in template.get_identifiers()}
        )
    return environment, trace
