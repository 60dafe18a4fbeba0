"""An axis's text, as the user's functions get it."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any


def typed_value(text: str | int) -> Any:
    """As Python would read it, but 1e6 is a whole number."""
    word = str(text).lower()
    if word in ("true", "false"):
        return word == "true"
    if re.fullmatch(r"[+-]?\d[\d_]*", word):
        return text if re.match(r"0\d", word) else int(word)
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", word):
        is_whole = (number := float(word)).is_integer() and "e" in word
        return int(Decimal(word)) if is_whole else number
    return text


def read_alike(texts: Iterable[str]) -> tuple[str, str] | None:
    """Two spellings of one value, such as the versions 1.1 and 1.10."""
    seen = dict[str, str]()
    for text in texts:
        if (earlier := seen.setdefault(repr(typed_value(text)), text)) != text:
            return earlier, text
    return None
