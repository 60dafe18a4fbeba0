"""The variables that a user's commands inherit. Any of them can change a result, but a login's cannot."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from kernelsweep.files import digest
from kernelsweep.model.observed import Variables

CODE_FOLDER = str(Path(__file__).parents[2])
MAKE_VARIABLES = (
    "MAKEFLAGS",
    "MFLAGS",
    "MAKELEVEL",
    "MAKEOVERRIDES",
    "MAKE_TERMOUT",
    "MAKE_TERMERR",
)
# Slurm gives them to our own step, on a site with MpiDefault. No other program may take that rank.
OF_AN_MPI_STEP = re.compile(r"PMI_(FD|RANK|SIZE|JOBID)|PMIX_(?!MCA_)\w+")
_OF_A_SESSION = re.compile(
    # The shell and the terminal:
    r"_|(OLD)?PWD|SHLVL|PS[0-4]|PROMPT_COMMAND|HIST(CONTROL|FILE|FILESIZE|IGNORE|SIZE|TIMEFORMAT)|LINES|COLUMNS"
    r"|COLOR(TERM|FGBG)|LS_COLORS|TERM(_\w+|CAP|INFO\w*|INATOR_\w+)?|(LC_TERMINAL|ITERM_|TMUX)\w*|STY|WINDOW(ID|PATH)?"
    r"|(VSCODE|KITTY|KONSOLE|WEZTERM|ALACRITTY|GNOME_TERMINAL|VTE|JPY|ZELLIJ|DIRENV)_\w+|WT_(SESSION|PROFILE_ID)"
    # The login:
    r"|(SSH|DBUS|SUDO|XDG_SESSION|SYSTEMD|MOTD)_\w+|XDG_(RUNTIME_DIR|VTNR|SEAT)|(WAYLAND_)?DISPLAY|XAUTHORITY"
    r"|GPG_TTY|KRB5CCNAME|MAIL|HOST(NAME)?|REMOTEHOST|JOURNAL_STREAM|WSL_INTEROP|SESSION_MANAGER"
    # The job, on a cluster or in CI:
    r"|(SLURMD?|SRUN|PBS|LSB|GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|SNAKEMAKE)_\w+|BUILD_(ID|NUMBER|TAG|URL)"
    r"|PYTEST_CURRENT_TEST|(\w+_)?(JOB|SESSION|INVOCATION)_?ID|\w+_(AGENT|EXEC|SHELL)_PID"
)
_SCRATCH_FOLDER = re.compile(r"TE?MP(DIR)?=/")  # and not a temperature
# A variable's name and its value, if that is a secret.
_SECRET = re.compile(
    r"(?i)(\w*_)?(TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|PW|CREDENTIALS?|AUTH|APIKEY)(_\w*)?=(?![\d.]*$)[^/].{5,}"
    r"|\w*PASSWORD=.{6,}|\w*_KEY(_ID)?=[^/].{15,}|\w+=\w+://[^/]*:[^/]*@.*"
)


def secrets_in(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if _SECRET.match(f"{name}={value}")}


def redacted(text: str, secrets: Mapping[str, str]) -> str:
    """As `set -x` or make may have printed them."""
    for name, value in secrets.items():
        text = text.replace(value, f"${{{name}}}")
    return text


def inherited() -> dict[str, str]:
    """This process's variables, without those of its session or of the pipeline."""
    found = {
        name: value
        for name, value in os.environ.items()
        if not (_OF_A_SESSION.fullmatch(name) or name in MAKE_VARIABLES)
        if not (_SCRATCH_FOLDER.match(f"{name}={value}") or OF_AN_MPI_STEP.fullmatch(name))
    }
    entries = found.pop("PYTHONPATH", "").split(os.pathsep)
    path = os.pathsep.join(entry for entry in entries if entry and entry != CODE_FOLDER)
    return found | ({"PYTHONPATH": path} if path else {})


def comparable() -> dict[str, str]:
    found = inherited()
    # A job runs a copy of this package, and so cannot know which entry led its driver to the original.
    entries = found.pop("PYTHONPATH", "").split(os.pathsep)
    if others := [e for e in entries if e and not Path(e, "kernelsweep/__init__.py").exists()]:
        found["PYTHONPATH"] = os.pathsep.join(others)
    return found


def _portable() -> dict[str, str]:
    """So that the campaign's folder can move, with a virtual environment in it."""
    here = re.compile(f"{re.escape(os.getcwd())}(?![^/:])")
    return {name: here.sub(".", value) for name, value in sorted(comparable().items())}


@functools.cache
def _slow_digest(text: str) -> str:
    return hashlib.scrypt(text.encode(), salt=b"kernelsweep", n=2**13, r=8, p=1, dklen=8).hex()


def fingerprint() -> Variables:
    """One slow digest of them all, so that no value can be guessed from it."""
    found = _portable()
    tags = {name: digest(name, value)[:2] for name, value in found.items()}
    return Variables(_slow_digest(json.dumps(found)), tags)


def search_paths() -> str:
    """A digest that shows which modules a node has loaded."""
    return digest({name: value for name, value in _portable().items() if name.endswith("PATH")})
