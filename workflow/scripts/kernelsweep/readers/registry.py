"""The installed readers by name."""

import functools
from importlib.metadata import EntryPoint, entry_points

from kernelsweep.model.protocols import Reader

READER_GROUP = "kernelsweep.readers"


@functools.cache
def installed_readers() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=READER_GROUP)}


@functools.cache
def reader_named(name: str) -> Reader:
    return installed_readers()[name].load()
