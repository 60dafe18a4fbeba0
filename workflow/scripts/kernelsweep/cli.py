"""The `kernelsweep` command."""

import json
import os
import shutil
import sys
from pathlib import Path

import click
import yaml

_PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package; in a checkout it lies around it.
PROJECT = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[2]


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kernelsweep")
def main() -> None:
    """Build, measure and compare kernel variants."""


@main.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--built-in", is_flag=True, help="Start from the campaign of our own kernels.")
def init(folder: Path, built_in: bool) -> None:
    """Write a small campaign, its schema for editors and the Slurm profile. Your files are kept."""
    from kernelsweep.campaign.schema import json_schema

    templates = {
        "config/config.yaml": "config/config.yaml" if built_in else "config/starter.yaml",
        "config/slurm/config.yaml": "config/slurm/config.yaml",
    }
    try:
        for name, template in templates.items():
            path = folder / name
            if path.exists():
                click.echo(f"Kept {path}")
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(PROJECT / template, path)
            click.echo(f"Wrote {path}")
        (folder / "config/schema.json").write_text(json.dumps(json_schema(), indent=1))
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


def _axes(_context: object, _option: object, given: tuple[str, ...]) -> dict[str, list[str]]:
    pairs = [text.partition("=") for text in given]
    if not all(name.isidentifier() and name != "command" and values for name, _, values in pairs):
        raise click.BadParameter("write it as NAME=A,B, with any name but `command`")
    return {name: [value.strip() for value in values.split(",")] for name, _, values in pairs}


@main.command()
@click.argument("commands", nargs=-1, required=True)
@click.option(
    "--axis",
    "-a",
    "axes",
    multiple=True,
    callback=_axes,
    metavar="NAME=A,B",
    help="Values for {NAME} in the commands.",
)
@click.option(
    "--against", metavar="VALUE", help="The baseline, or `previous`. By default, the first."
)
@click.option("--warmup", metavar="N", help="Untimed runs of each, before the first round.")
@click.option("--prepare", metavar="CMD", help="An untimed command before each sample.")
@click.option("--cleanup", metavar="CMD", help="An untimed command after each sample.")
@click.option("--margin", metavar="1%", help="Differences within it are equivalent.")
@click.option("--budget", metavar="60", help="Seconds at most for each group.")
@click.option("--rounds", metavar="N", help="The least number of rounds.")
@click.option(
    "--fail-on",
    multiple=True,
    metavar="VERDICT",
    help="`slower` or `inconclusive`: then the exit status is 1.",
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for the samples, tables and report.",
)
@click.option(
    "--yaml", "as_yaml", is_flag=True, help="Print the same campaign as YAML, and measure nothing."
)
def compare(
    commands: tuple[str, ...],
    axes: dict[str, list[str]],
    fail_on: tuple[str, ...],
    keep: Path | None,
    as_yaml: bool,
    **settings: str | None,
) -> None:
    """Say which of some shell commands is faster, and how surely. No file is left behind."""
    from kernelsweep.campaign.commands import campaign_of

    for axis in axes:
        if not any(f"{{{axis}}}" in (text or "") for text in (*commands, *settings.values())):
            raise click.UsageError(f"no command holds {{{axis}}}")
    campaign = campaign_of(commands, axes, {**settings, "fail_on": list(fail_on)})
    if as_yaml:
        click.echo(yaml.safe_dump(campaign, sort_keys=False, allow_unicode=True), nl=False)
        return
    from kernelsweep.dag.quick import run_at_once  # numpy is slow to import

    outcome = run_at_once(campaign, keep)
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
