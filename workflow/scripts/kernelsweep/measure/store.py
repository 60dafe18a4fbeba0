"""The store of raw results. An attempt is written once, whole, and never changed or removed.

An attempt is JSON Lines: a header, a line per sample, and a last line with the SHA-256 of the rest.
"""

import hashlib
import json
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kernelsweep.files import atomic
from kernelsweep.layout import RAW, slug

FORMAT = 1
_NAME = re.compile(r"\d{6}-\w+-\w+(-for-(?P<probed>\w+))?\.jsonl")


class Damaged(Exception):
    """The file is not a complete attempt."""


class NewerFormat(Exception):
    """A later release wrote the file."""


def _encode(record: dict[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def folder_of(benchmark: str, request_key: str, machine_key: str) -> Path:
    return RAW / slug(benchmark) / f"{request_key}-{machine_key}"


def attempts_in(folder: Path) -> list[Path]:
    """Oldest first."""
    names = os.listdir(folder) if folder.is_dir() else []
    return [folder / name for name in sorted(names) if _NAME.fullmatch(name)]


def attempts_of(benchmark: str) -> list[Path]:
    """Under any key and on any machine."""
    return [
        path for folder in sorted((RAW / slug(benchmark)).glob("*")) for path in attempts_in(folder)
    ]


def keys_of(path: Path) -> list[tuple[str, str]]:
    """The request and machine keys that an attempt answers: its own, and any that it was planned for."""
    request, _, machine = path.parent.name.partition("-")
    name = _NAME.fullmatch(path.name)
    return [(request, key) for key in (machine, name and name["probed"]) if key]


class AttemptWriter:
    """Spools to a file with no name, so that a killed job leaves nothing in the store."""

    def __init__(self, header: dict[str, Any], spool_folder: Path) -> None:
        self._spool = tempfile.TemporaryFile(dir=spool_folder)  # noqa: SIM115
        self._hash = hashlib.sha256()
        self.add({"format": FORMAT, **header})

    def add(self, record: dict[str, Any]) -> None:
        line = _encode(record)
        self._hash.update(line)
        self._spool.write(line)

    def publish(self, folder: Path, probed: str | None = None) -> Path:
        """`probed` is the machine that the job was planned for, if it ran on another."""
        self.add({"sha256": self._hash.hexdigest()})
        # The serial orders attempts whatever the nodes' clocks say; the token parts duplicate jobs.
        same_request = folder.parent.glob(f"{folder.name.partition('-')[0]}*")
        serial = 1 + max(
            (int(p.name[:6]) for other in same_request for p in attempts_in(other)), default=0
        )
        name = f"{serial:06}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"
        path = folder / (f"{name}-for-{probed}.jsonl" if probed else f"{name}.jsonl")
        with self._spool, atomic(path) as file:
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, file)
            file.flush()
            os.fsync(file.fileno())
        return path


def _verify(path: Path) -> None:
    content, last = hashlib.sha256(), b""
    with path.open("rb") as file:
        for line in file:
            content.update(last)
            last = line
    if last != _encode({"sha256": content.hexdigest()}):
        raise Damaged(f"{path} is cut short or was changed")


def read_attempt(path: Path) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """The header and the samples."""
    _verify(path)

    def records() -> Iterator[dict[str, Any]]:
        with path.open("rb") as file:
            yield from (record for record in map(json.loads, file) if "sha256" not in record)

    header = next(samples := records())
    if header["format"] > FORMAT:
        raise NewerFormat(f"{path} has format {header['format']}. Upgrade kernelsweep to read it.")
    return header, samples
