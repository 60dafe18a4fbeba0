"""The variables that a user's commands inherit. Any of them can change a result, but a login's cannot."""

import functools
import hashlib
import json
import os
import re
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
_OF_A_SESSION = re.compile(
    # The shell and the terminal:
    r"_|(OLD)?PWD|SHLVL|PS\d|PROMPT_COMMAND|HIST\w+|LINES|COLUMNS|COLOR\w+|LS_COLORS|(LC_|I)?TERM\w*|TMUX\w*|STY"
    r"|WINDOW\w*|(VSCODE|KITTY|KONSOLE|WEZTERM|ALACRITTY|GNOME_TERMINAL|WT|VTE|JPY|ZELLIJ|DIRENV)_\w+"
    # The login:
    r"|(SSH|DBUS|SUDO|XDG_SESSION|SYSTEMD|MOTD)_\w+|XDG_(RUNTIME_DIR|VTNR|SEAT)|\w*DISPLAY|XAUTHORITY|GPG_TTY"
    r"|KRB5CCNAME|MAIL|HOST(NAME)?|REMOTEHOST|JOURNAL_STREAM|WSL_INTEROP|SESSION_MANAGER|T(MP|EMP)(DIR)?"
    # The job, on a cluster or in CI:
    r"|(SLURMD?|SRUN|PBS|LSB|GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|SNAKEMAKE)_\w+|BUILD_(ID|NUMBER|TAG|URL)"
    r"|PYTEST_CURRENT_TEST|(\w+_)?(JOB|SESSION|INVOCATION)_?ID|\w+_PID"
)


def inherited() -> dict[str, str]:
    """This process's variables, without those of its session or of the pipeline."""
    found = {
        name: value
        for name, value in os.environ.items()
        if not (_OF_A_SESSION.fullmatch(name) or name in MAKE_VARIABLES)
    }
    entries = found.pop("PYTHONPATH", "").split(os.pathsep)
    path = os.pathsep.join(entry for entry in entries if entry and entry != CODE_FOLDER)
    return found | ({"PYTHONPATH": path} if path else {})


def _portable() -> dict[str, str]:
    """So that the campaign's folder can move, with a virtual environment in it."""
    here = re.compile(f"{re.escape(os.getcwd())}(?![^/:])")
    return {name: here.sub(".", value) for name, value in sorted(inherited().items())}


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
