"""The `kernelsweep` command."""

import os
import shutil
import sys
from pathlib import Path

import click
import yaml

_PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package; in a checkout it lies around it.
PROJECT = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[2]
_TEMPLATES = ("config/config.yaml", "config/slurm/config.yaml")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kernelsweep")
def main() -> None:
    """Build, measure and compare kernel variants."""


@main.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write a commented configuration and the Slurm profile. Existing files are kept."""
    try:
        for name in _TEMPLATES:
            path = folder / name
            if path.exists():
                click.echo(f"Kept {path}")
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(PROJECT / name, path)
            click.echo(f"Wrote {path}")
        if not os.path.lexists(folder / "slurm"):
            (folder / "slurm").symlink_to("config/slurm")  # where --profile slurm looks
    except OSError as error:
        raise click.ClickException(f"cannot write {error.filename}: {error.strerror}") from None
    click.echo(f"Next: `kernelsweep run` in {folder.resolve()}")


@main.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True))
def parse(files: tuple[str, ...]) -> None:
    """Print what logs hold, as CSV in the columns of samples.csv."""
    from kernelsweep.stages.print_logs import print_logs  # pandas is slow to import

    sys.exit(0 if print_logs(list(files)) else 1)


@main.command()
@click.option(
    "--configfile",
    "config_files",
    multiple=True,
    type=click.Path(path_type=Path),
    help="The campaign, in place of config/config.yaml.",
)
def report(config_files: tuple[Path, ...]) -> None:
    """Make the tables and the report from results/raw/. Nothing is built or measured."""
    from kernelsweep.dag.stored_report import report_stored  # pandas is slow to import

    outcome = report_stored(config_files)
    click.echo(outcome.summary)
    sys.exit(outcome.failed)


@main.command("check-gpu")
def check_gpu() -> None:
    """Check every CUDA kernel on this machine's GPU, time it, and print one table."""
    from kernelsweep.model.failure import Unavailable
    from kernelsweep.stages.check_gpu import check_gpu  # numpy is slow to import

    try:
        sys.exit(0 if check_gpu() else 1)
    except Unavailable as reason:
        raise click.ClickException(str(reason)) from None


def _profile_options() -> list[str]:
    """The default profile as options, which spares Snakemake's line about where it found it."""
    if Path("profiles/default").exists():  # the user's own, for further settings
        options = []
    else:
        options = ["--workflow-profile", "none"]
    for key, value in yaml.safe_load(
        (PROJECT / "profiles/default/config.yaml").read_text()
    ).items():
        values = [] if value is True else value if isinstance(value, list) else [value]
        options += [f"--{key}", *map(str, values)]
    return options


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("snakemake_options", nargs=-1, type=click.UNPROCESSED)
def run(snakemake_options: tuple[str, ...]) -> None:
    """Run the campaign in the current folder. Options and targets go to Snakemake."""
    snakemake = [sys.executable, "-P", "-m", "snakemake", *_profile_options()]
    os.execv(
        sys.executable, [*snakemake, "--snakefile", str(PROJECT / "Snakefile"), *snakemake_options]
    )
