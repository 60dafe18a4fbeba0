"""JSON in which each number keeps its printed digits and its line."""

import json
import re
from typing import Any

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.run import Lines, Value
from kernelsweep.readers.quantities import quantity
from kernelsweep.readers.text import CUT

MOST_CHARACTERS = 64 * 2**20
_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"
_TOKEN = re.compile(rf'"({_NUMBER})"(?!\s*:)|"(?:[^"\\]|\\.)*+"|({_NUMBER})')


class Printed(str):
    line = 0


def _revived(fields: Any) -> Any:
    if "#line" not in fields:
        return fields
    printed = Printed(fields["#text"])
    printed.line = fields["#line"]
    return printed


def read_document(lines: Lines) -> Any:
    parts: list[str] = []
    size = 0
    for number, line in lines:
        if not parts and not line.lstrip().startswith("{"):
            continue  # what a program printed before its JSON
        if (size := size + len(line)) > MOST_CHARACTERS:
            raise Unreadable("a JSON file may have 64 MiB at most")

        def tagged(token: re.Match[str], number: int = number) -> str:
            text = token[1] or token[2]
            return f'{{"#line":{number},"#text":"{text}"}}' if text else token[0]

        parts.append(_TOKEN.sub(tagged, line.removesuffix(CUT)))
    try:
        return json.JSONDecoder(object_hook=_revived, strict=False).raw_decode(
            "\n".join(parts).lstrip()
        )[0]
    except (ValueError, RecursionError):
        raise Unreadable("its JSON is cut short or damaged") from None


def value_of(name: str, printed: Any, unit: str, **declared: object) -> list[Value]:
    """The value in a list, which is empty if the JSON holds no number there."""
    return (
        [quantity(name, printed, unit, printed.line, **declared)]
        if isinstance(printed, Printed)
        else []
    )
