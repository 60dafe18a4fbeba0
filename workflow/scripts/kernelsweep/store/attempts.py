"""The store of raw results. An attempt is written once, whole, and never changed or removed.

An attempt is JSON Lines: a header, a line per sample, and a last line with the SHA-256 of the rest.
It may continue an earlier one, whose rounds then count as its first.
"""

import hashlib
import itertools
import json
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from kernelsweep.files import atomic
from kernelsweep.layout import RAW, slug
from kernelsweep.model.attempt import Header, Sample
from kernelsweep.records import plain_data, typed

FORMAT = 2
_NAME = re.compile(r"\d{6}-\w+-\w+(-for-(?P<probed>\w+))?\.jsonl")


class Damaged(Exception):
    """The file is not a complete attempt."""


class NewerFormat(Exception):
    """A later release wrote the file."""


def _encode(record: object) -> bytes:
    return json.dumps(record).encode() + b"\n"


def folder_of(results: Path, benchmark: str, request_key: str, machine_key: str) -> Path:
    return results / RAW / slug(benchmark) / f"{request_key}-{machine_key}"


def attempts_in(folder: Path | str) -> list[str]:
    """The names of a folder's attempts, oldest first."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return sorted(filter(_NAME.fullmatch, names))


def attempts_of(results: Path, benchmark: str) -> list[str]:
    """A benchmark's attempts under any key and on any machine, as paths within the results folder."""
    own = f"{RAW}/{slug(benchmark)}"
    folders = sorted(os.listdir(results / own)) if (results / own).is_dir() else []
    return [f"{own}/{f}/{name}" for f in folders for name in attempts_in(f"{results}/{own}/{f}")]


def time_of(attempt: str) -> str:
    """When it was stored, to the second, as a text that sorts."""
    return os.path.basename(attempt).split("-")[1]


def keys_of(attempt: str) -> list[tuple[str, str]]:
    """The request and machine keys that it answers: its own, and any that it was planned for."""
    *_, folder, name = attempt.split("/")
    request, _, machine = folder.partition("-")
    parts = _NAME.fullmatch(name)
    return [(request, key) for key in (machine, parts and parts["probed"]) if key]


def serial_of(attempt: str) -> int:
    """It orders a group's attempts, whatever the nodes' clocks say."""
    return int(os.path.basename(attempt)[:6])


class AttemptWriter:
    """Spools to a file with no name, so that a killed job leaves nothing in the store."""

    def __init__(self, spool_folder: Path) -> None:
        self._spool = tempfile.TemporaryFile(dir=spool_folder)  # noqa: SIM115
        self._whole_bytes = 0

    def add(self, sample: Sample) -> None:
        self._spool.write(_encode(plain_data(sample)))

    def end_round(self) -> None:
        """Only whole rounds are published."""
        self._whole_bytes = self._spool.tell()

    def publish(self, header: Header, folder: Path, probed: str | None = None) -> Path:
        """`probed` is the machine that the job was planned for, if it ran on another."""
        same_request = folder.parent.glob(f"{folder.name.partition('-')[0]}*")
        serial = 1 + max((serial_of(n) for f in same_request for n in attempts_in(f)), default=0)
        # The token parts duplicate jobs.
        name = f"{serial:06}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"
        path = folder / (f"{name}-for-{probed}.jsonl" if probed else f"{name}.jsonl")
        content = hashlib.sha256()
        with self._spool, atomic(path) as file:
            self._spool.truncate(self._whole_bytes)
            self._spool.seek(0)
            first = _encode({"format": FORMAT, **plain_data(header)})
            for line in itertools.chain([first], self._spool):
                content.update(line)
                file.write(line)
            file.write(_encode({"sha256": content.hexdigest()}))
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


def read_header(path: Path) -> Header:
    """The first line alone, without checking the rest of the file."""
    try:
        with path.open("rb") as file:
            fields = json.loads(file.readline())
        if fields["format"] > FORMAT:
            raise NewerFormat(
                f"{path} has format {fields['format']}. Upgrade kernelsweep to read it."
            )
        return typed(Header, fields)
    except (ValueError, LookupError, TypeError):
        raise Damaged(f"{path} is cut short or was changed") from None


def read_attempt(path: Path) -> tuple[Header, Iterator[tuple[Path, Sample]]]:
    """The samples, each with its file, start with those of the attempts that it continues."""
    _verify(path)
    files, header = [path], read_header(path)
    earlier = header.continues
    while earlier:
        if earlier not in attempts_in(path.parent) or earlier >= files[0].name:
            raise Damaged(f"{files[0]} continues {earlier}, which is missing")
        files.insert(0, path.with_name(earlier))
        _verify(files[0])
        earlier = read_header(files[0]).continues

    def samples() -> Iterator[tuple[Path, Sample]]:
        for part in files:
            with part.open("rb") as file:
                for record in map(json.loads, itertools.islice(file, 1, None)):
                    if "sha256" not in record:
                        yield part, typed(Sample, record)

    return header, samples()
