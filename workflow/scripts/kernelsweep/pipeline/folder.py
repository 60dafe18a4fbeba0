"""A run's own folder, and the locks that keep two runs, or a dead run's jobs, apart."""

import fcntl
import os
import platform
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TextIO

from kernelsweep.layout import WORK

KEPT_DAYS = 7  # a failed run's logs
_ALIVE = "alive"
_held: list[TextIO] = []  # the kernel frees these however this process ends


def _hold(path: Path) -> TextIO | None:
    """None if another process holds the lock."""
    file = path.open("a+")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return None
    except OSError:  # some cluster file systems are mounted without locks
        pass
    _held.append(file)
    return file


def claim(folder: Path) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    if not (lock := _hold(WORK / "lock")):
        holder = (WORK / "lock").read_text().strip()
        sys.exit(f"Another run is using this folder ({holder}). Wait for it to end, or stop it.")
    lock.truncate(0)
    print(f"process {os.getpid()} on {platform.node()}", file=lock, flush=True)
    for old in WORK.glob("*/"):
        if old.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
            shutil.rmtree(old, ignore_errors=True)
    folder.mkdir()
    _hold(folder / _ALIVE)


def end_with_the_run(folder: Path) -> None:
    """Or after `kill -9` of Snakemake, this job would run beside the next run's timed jobs."""

    def wait() -> None:
        try:
            with (folder / _ALIVE).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH)
        except OSError:
            return
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
