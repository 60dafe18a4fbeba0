import json
from dataclasses import replace

import pytest

from kernelsweep.store import attempts
from project import REPOSITORY

STORED = next(REPOSITORY.glob("tests/raw-format-1/raw/own/*/*"))
HEADER, (SAMPLE, *_) = attempts.read_attempt(STORED)
SMALL = replace(
    HEADER,
    cells=[],
    machine=replace(
        HEADER.machine, hardware=replace(HEADER.machine.hardware, cpu_features=""), tools={}
    ),
)


def write(folder, **changes):
    writer = attempts.AttemptWriter(replace(SMALL, **changes), folder)
    writer.add(replace(SAMPLE, stdout="caf\udce9\n"))
    return writer.publish(folder / "group")


def test_attempts_are_ordered_and_read_back(tmp_path):
    paths = [write(tmp_path, seed=number) for number in range(12)]
    assert attempts.attempts_in(tmp_path / "group") == [path.name for path in paths]
    header, samples = attempts.read_attempt(paths[-1])
    assert (header, list(samples)) == (
        replace(SMALL, seed=11),
        [replace(SAMPLE, stdout="caf\udce9\n")],
    )


def test_what_is_written_is_format_1(tmp_path):
    header, samples = attempts.read_attempt(STORED)
    writer = attempts.AttemptWriter(header, tmp_path)
    for sample in samples:
        writer.add(sample)
    ours, released = (
        path.read_text().splitlines()[:-1] for path in (writer.publish(tmp_path / "group"), STORED)
    )
    assert list(map(json.loads, ours)) == list(map(json.loads, released))


def test_no_cut_or_changed_byte_goes_unnoticed(tmp_path):
    path = write(tmp_path)
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(attempts.Damaged):
                attempts.read_attempt(path)


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(attempts, "FORMAT", attempts.FORMAT + 1)
        path = write(tmp_path)
    with pytest.raises(attempts.NewerFormat, match="Upgrade"):
        attempts.read_attempt(path)
