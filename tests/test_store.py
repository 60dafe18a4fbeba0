import pytest


def write(folder, **header):
    writer = store.AttemptWriter(header, folder)
    writer.add({"stdout": "caf\udce9\n"})
    return writer.publish(folder / "group")


def test_attempts_are_ordered_and_read_back(tmp_path):
    paths = [write(tmp_path, number=number) for number in range(12)]
    assert store.attempts_in(tmp_path / "group") == paths
    header, samples = store.read_attempt(paths[-1])
    assert (header, list(samples)) == ({"format": 1, "number": 11}, [{"stdout": "caf\udce9\n"}])


def test_no_cut_or_changed_byte_goes_unnoticed(tmp_path):
    path = write(tmp_path)
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(store.Damaged):
                store.read_attempt(path)


def test_a_later_format_is_refused(tmp_path):
    with pytest.raises(store.NewerFormat, match="Upgrade"):
        store.read_attempt(write(tmp_path, format=store.FORMAT + 1))
