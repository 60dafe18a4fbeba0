"""The digest of a file's content. A large file is read only once, for as long as it is left alone."""

import contextlib
import hashlib
import os
import time
from pathlib import Path

from kernelsweep.files import atomic, digest
from kernelsweep.layout import CACHE

_WORTH_KEEPING_BYTES = 2**18


def _hashed(path: Path | str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except PermissionError:  # some sites let a program be run but not read
        return f"{os.path.getsize(path)} bytes from {os.path.getmtime(path)}"


def content_hash(path: Path | str, results: Path) -> str:
    status = os.stat(path)
    if status.st_size < _WORTH_KEEPING_BYTES:
        return _hashed(path)
    name = digest(
        os.path.basename(path),
        status.st_ino,
        status.st_size,
        status.st_mtime_ns,
        status.st_ctime_ns,
    )
    kept = results / CACHE / "hashes" / name
    with contextlib.suppress(OSError):
        if known := kept.read_text():
            return known
    # A second edit within one tick of the file system's clock would leave the times as they are.
    tick_s = 0.02 if status.st_ctime_ns % 10**9 else 2
    is_settled, found = abs(time.time() - status.st_ctime) > tick_s, _hashed(path)
    if is_settled:
        with contextlib.suppress(OSError), atomic(kept) as file:
            file.write(found.encode())
    return found
