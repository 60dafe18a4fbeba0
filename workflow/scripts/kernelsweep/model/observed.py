"""What a user's command touched, and what a result therefore depends on."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Accesses:
    """Absolute paths, whether or not they exist."""

    read: Sequence[str] = ()
    stat: Sequence[str] = ()  # only looked for, or looked at
    list: Sequence[str] = ()
    execute: Sequence[str] = ()
    write: Sequence[str] = ()
    found: Sequence[str] = ()  # files that were read with a content from before the command
    links: Sequence[str] = ()  # a path, NUL, and where it led through symbolic links
    doubts: Sequence[str] = ()  # why it may be incomplete: keys of inputs.tracing.DOUBTS


@dataclass(frozen=True, kw_only=True)
class Observed:
    """The inputs of a build or an attempt. Paths within the campaign's folder are relative to it.

    Each file has only a tag of 8 bits, to name the one that changed. Its own digest would let a short
    secret be guessed.
    """

    digest: str  # of all their states together
    read: dict[str, str] = field(default_factory=dict)  # the tag for each path
    stat: dict[str, str] = field(default_factory=dict)
    updated: dict[str, str] = field(default_factory=dict)  # files that it read and then wrote
    listed: dict[str, list[str]] = field(default_factory=dict)  # the names in each folder
    written: list[str] = field(default_factory=list)  # its own output within those folders
    doubt: str | None = None  # why there may be more, in words


@dataclass(frozen=True)
class Variables:
    """The environment, without its values."""

    digest: str
    tags: dict[str, str]  # of 8 bits, by name
