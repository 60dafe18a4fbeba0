"""The command that runs a campaign, for the report to show."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.plan.code import ROOT

_INSTALLED = not (ROOT.parents[2] / "Snakefile").exists()


def command_for(
    config_files: Sequence[Path], profiles: Sequence[str] = (), uses_conda: bool = False
) -> str:
    words = ["kernelsweep", "run"] if _INSTALLED else ["snakemake"]
    words += [word for name in profiles for word in ("--profile", name)] or ["--cores", "8"]
    words += ["--sdm", "conda"] * uses_conda
    return shlex.join(
        [*words, *(["--configfile", *map(str, config_files)] if config_files else [])]
    )
