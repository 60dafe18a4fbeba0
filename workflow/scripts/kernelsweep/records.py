"""Records as JSON, checked against their types when they are read."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from kernelsweep.files import read_json, write_json

_Record = TypeVar("_Record")
_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def plain_data(record: Any) -> Any:
    """A record as dicts and lists, without the fields that have their defaults."""
    return _adapter(type(record)).dump_python(record, exclude_defaults=True)


def typed(kind: type[_Record], data: object) -> _Record:
    """Raises ValueError if the data does not fit. Fields that the type lacks are ignored."""
    return _adapter(kind).validate_python(data)


# The json module does the text, since pydantic refuses the lone surrogates of undecodable bytes.
def save_record(path: Path, record: object) -> None:
    write_json(path, plain_data(record))


def load_record(kind: type[_Record], path: Path | str) -> _Record:
    return typed(kind, read_json(path))


def load_if_whole(kind: type[_Record], path: Path | str) -> _Record | None:
    """None if the file is missing or damaged. For files that can be made again."""
    try:
        return load_record(kind, path)
    except (OSError, ValueError):
        return None
