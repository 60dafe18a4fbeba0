"""A program's output or a log file, as plain text. Both are read through `Text`."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from kernelsweep.model.failure import Unreadable
from kernelsweep.model.sample import LEFT_OUT

CUT = "\0"  # marks a file's last line if that has no line end
LONGEST_LINE = 2**20  # that a reader gets whole, but for JSON
MOST_JSON_CHARACTERS = 2**26
_CHUNK, _WORTH_AN_INDEX = 2**21, 2**16
_ESCAPES = re.compile(r"\x1b(\[[0-9;?]*+[A-Za-z]|\(B)")
_LOOK_ALIKES = {"\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2212": "-", "\ufeff": "", "\0": ""}
# An unreadable byte at the start of a word, but for a byte-order mark, and then "s".
_LOST_PREFIX = re.compile(r"\ufffd(?<![^\W\d_]\ufffd)(?<!\A\ufffd\ufffd)s(?:ec\w*)?(?![^\W_])")
_SHOWN_CHARACTERS = 400
_GAP = re.compile(r"\d+".join(map(re.escape, LEFT_OUT.split("{}"))))
TOO_LONG = "the output is over 1 MiB, and the part that was not kept could count. Print less, as through grep"


def plain(text: str) -> str:
    """As a terminal shows it."""
    for odd, usual in {**_LOOK_ALIKES, "\r\n": "\n", "\r": "\n"}.items():
        text = text.replace(odd, usual) if odd[0] in text else text
    text = _ESCAPES.sub("", text) if "\x1b" in text else text
    if " \n" in text or "\t\n" in text:
        *whole, last = text.split("\n")
        text = "\n".join([*map(str.rstrip, whole), last])
    return text


def _without_stray_bytes(text: str) -> str:
    """Raises Unreadable where leaving one out would make seconds of microseconds."""
    if _LOST_PREFIX.search(text):
        raise Unreadable("it is not UTF-8, so its µs cannot be told from s. Save it as UTF-8")
    return text.replace("\ufffd", "")


def words_in(chunk: str, words: Collection[str]) -> list[str]:
    """Those that it holds. In a long text, one pass over its pairs of bytes rules out most of them."""
    if len(chunk) > _WORTH_AN_INDEX:
        data, has_pair = chunk.encode(errors="replace"), np.zeros(2**16, bool)
        has_pair[np.frombuffer(data, "<u2", len(data) // 2)] = True

        def may_start_at_even(word: bytes) -> bool:
            return bool(has_pair[np.frombuffer(word, "<u2", len(word) // 2)].all())

        words = [
            w for w in words if may_start_at_even(w.encode()) or may_start_at_even(w.encode()[1:])
        ]
    return [word for word in words if word in chunk]


class Text:
    """It can be read several times. A large file is never in memory whole."""

    def __init__(self, source: str | Path) -> None:
        self._path = source if isinstance(source, Path) else None
        self._whole = None if isinstance(source, Path) else plain(source)
        self.may_be_cut = bool(self._path)  # a program that has ended has printed all
        self.open_end = 0, ""  # once it has been read: the last line, if that has no line end
        # The line at which the middle of a long output was left out.
        gap = _GAP.search(self._whole or "")
        self.gap = gap.string.count("\n", 0, gap.start()) + 1 if gap else None

    def chunks(self) -> Iterator[str]:
        """Each ends with a line, unless that is very long."""
        if self._whole is not None:
            yield self._whole
            return
        assert self._path
        with self._path.open(encoding="utf-8", errors="replace") as file:
            if len(chunk := file.read(_CHUNK)) < _CHUNK:
                self._whole = _without_stray_bytes(plain(chunk))
                yield self._whole
                return
            while chunk:
                yield _without_stray_bytes(plain(chunk + file.readline(LONGEST_LINE)))
                chunk = file.read(_CHUNK)

    def lines(self) -> Iterator[tuple[int, str]]:
        """With CUT at its end, a number that may be cut short matches no reader's pattern."""
        number, unfinished = 1, ""
        for chunk in self.chunks():
            lines = chunk.split("\n")
            is_json = unfinished[:99].lstrip().startswith("{")
            is_full = len(unfinished) > (MOST_JSON_CHARACTERS if is_json else LONGEST_LINE)
            lines[0] = unfinished if is_full else unfinished + lines[0]
            unfinished = lines.pop()
            yield from enumerate(lines, number)
            number += len(lines)
        if unfinished:
            self.open_end = number, unfinished
            yield number, unfinished + CUT if self.may_be_cut else unfinished.rstrip()


def output_end(text: str) -> str:
    """The last lines on one line, safe to print."""
    lines = plain(text[-10 * _SHOWN_CHARACTERS :]).rstrip().splitlines()
    if "Traceback (most recent call last):" in text:
        lines = [line for line in lines if not line.startswith((" ", "Traceback"))]
    end = " | ".join(line.strip() for line in lines[-5:] if line.strip())[-_SHOWN_CHARACTERS:]
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in end)
