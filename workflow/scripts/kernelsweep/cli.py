"""The `kernelsweep` command."""

import itertools
import os
import shutil
import sys
from pathlib import Path

import click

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
    from kernelsweep.pipeline.parse_command import print_logs  # pandas is slow to import

    sys.exit(0 if print_logs(list(files)) else 1)


def _require_yaml(path: Path) -> None:
    """Snakemake reads the file before we do, and would not say on which line it is wrong."""
    from kernelsweep.campaign.config import ConfigError, read_yaml  # slow to import

    try:
        read_yaml(path)
    except ConfigError as error:
        sys.exit(f"Configuration error in {error}")


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("snakemake_options", nargs=-1, type=click.UNPROCESSED)
def run(snakemake_options: tuple[str, ...]) -> None:
    """Run the campaign in the current folder. Options go to Snakemake."""
    for option, path in itertools.pairwise(snakemake_options):
        if option in ("--configfile", "--configfiles"):
            _require_yaml(Path(path))
    snakemake = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(PROJECT / "Snakefile")]
    os.execv(sys.executable, [*snakemake, *snakemake_options])
