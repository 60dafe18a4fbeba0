"""A program's output as plain lines."""

import re

from kernelsweep.model.run import Lines
from kernelsweep.model.sample import LEFT_OUT

CUT = "\0"  # marks a last line that has no line end
_ESCAPES = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|\(B)")
_SHOWN_CHARACTERS = 400
_GAP = re.compile(r"\d+".join(map(re.escape, LEFT_OUT.split("{}"))))
TOO_LONG = "the output is over 1 MiB, and the part that was not kept could count. Print less, as through grep"


def plain(text: str) -> str:
    return (
        _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    )  # as a terminal shows it


def gap_in(text: str) -> int | None:
    """The line at which the middle of a long output was left out."""
    return text.count("\n", 0, gap.start()) + 1 if (gap := _GAP.search(text)) else None


def numbered(text: str) -> Lines:
    return enumerate(map(str.rstrip, plain(text).split("\n")), 1)


def output_end(text: str) -> str:
    """The last lines on one line, safe to print."""
    lines = plain(text[-10 * _SHOWN_CHARACTERS :]).rstrip().splitlines()
    if "Traceback (most recent call last):" in text:
        lines = [line for line in lines if not line.startswith((" ", "Traceback"))]
    end = " | ".join(line.strip() for line in lines[-5:] if line.strip())[-_SHOWN_CHARACTERS:]
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in end)
