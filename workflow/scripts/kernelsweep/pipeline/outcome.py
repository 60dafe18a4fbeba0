"""How a run ends: the summary, and why a job left no result."""

import importlib
import pickle
from pathlib import Path

import click

from kernelsweep.files import read_json
from kernelsweep.layout import OUTCOME
from kernelsweep.logs.text import output_end
from kernelsweep.pipeline import slurm
from kernelsweep.pipeline.parse import Plan


def print_summary() -> bool:
    """Returns whether the run has failed."""
    if not OUTCOME.exists():
        return False
    outcome = read_json(OUTCOME)
    click.echo(f"\n{outcome['summary']}")
    return outcome["failed"]


def cause_of_failure(path: str, slurm_job: str | None, snakemakes_words: str) -> str:
    log = Path(f"{path}.log")
    own = output_end(log.read_text(errors="replace")) if log.exists() else ""
    if slurm_job:
        return f"Slurm job {slurm_job}: {slurm.cause_of_failure(slurm_job) or own or 'see .snakemake/slurm_logs/'}"
    if "sbatch" in snakemakes_words:
        return f"Slurm refused it: {output_end(snakemakes_words.partition('sbatch call')[0])}"
    return own or "it was killed, or had no room for its log; run again"


def render_now(plan: Plan, folder: Path) -> None:
    """Snakemake will not, with some inputs missing. These stages are slow to import, so only now."""
    files = [str(folder / f"{name}.pickle") for name in ("plan", "parsed", "tables")]
    Path(files[0]).write_bytes(pickle.dumps(plan))
    for first, stage in enumerate(("parse", "tables", "render")):
        importlib.import_module(f"kernelsweep.pipeline.{stage}").main(*files[first : first + 2])
    print_summary()
