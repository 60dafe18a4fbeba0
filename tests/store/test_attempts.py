import json
from dataclasses import replace

import pytest

from kernelsweep.store import attempts
from project import REPOSITORY

STORED = next(REPOSITORY.glob("tests/raw-format-1/raw/own/*/*"))
HEADER, ((_, SAMPLE), *_) = attempts.read_attempt(STORED)
SMALL = replace(
    HEADER,
    cells=[],
    machine=replace(HEADER.machine, hardware=replace(HEADER.machine.hardware, cpu_features="")),
)


def write(folder, **changes):
    writer = attempts.AttemptWriter(folder)
    writer.add(replace(SAMPLE, stdout="caf\udce9\n"))
    writer.end_round()
    writer.add(SAMPLE)  # of a round that never ends
    return writer.publish(replace(SMALL, **changes), folder / "group")


def test_attempts_are_ordered_and_read_back(tmp_path):
    paths = [write(tmp_path, seed=number) for number in range(12)]
    assert attempts.attempts_in(tmp_path / "group") == [path.name for path in paths]
    header, samples = attempts.read_attempt(paths[-1])
    assert (header, list(samples)) == (
        replace(SMALL, seed=11),
        [(paths[-1], replace(SAMPLE, stdout="caf\udce9\n"))],
    )


@pytest.mark.parametrize("stored", sorted(REPOSITORY.glob("tests/raw-format-2/raw/*/*/*")))
def test_what_is_written_is_format_2(tmp_path, stored):
    (header, samples), writer = attempts.read_attempt(stored), attempts.AttemptWriter(tmp_path)
    for sample in (sample for file, sample in samples if file == stored):
        writer.add(sample)
    writer.end_round()
    ours, released = (
        path.read_text().splitlines()[:-1]
        for path in (writer.publish(header, tmp_path / "group"), stored)
    )
    assert list(map(json.loads, ours)) == list(map(json.loads, released))


def test_an_attempt_is_whole_only_with_those_that_it_continues(tmp_path):
    first = write(tmp_path)
    second = write(tmp_path, continues=first.name)
    third = write(tmp_path, continues=second.name)
    assert [file for file, _ in attempts.read_attempt(third)[1]] == [first, second, third]
    first.write_bytes(first.read_bytes()[:-1])
    with pytest.raises(attempts.Damaged, match=f"{first.name} is cut short"):
        attempts.read_attempt(third)
    first.unlink()
    with pytest.raises(attempts.Damaged, match=f"continues {first.name}, which is missing"):
        attempts.read_attempt(third)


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
