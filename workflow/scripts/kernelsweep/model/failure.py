"""Why a cell has no result."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self


class Cause(StrEnum):
    BUILD = auto()
    NOT_STARTED = auto()  # its build or its `setup` failed, or a tool is missing
    CRASH = auto()  # an exit status, a signal, or a failure that a log reports
    TIMEOUT = auto()
    WRONG_ANSWER = auto()
    MISPLACED = auto()  # its ranks did not run where they should
    UNREADABLE = auto()  # the output holds no valid value
    INCOMPLETE = auto()  # the output stops before the values
    JOB = auto()  # its job left no attempt
    NOT_MEASURED = auto()


@dataclass(frozen=True)
class Failure:
    """Code branches on the cause. The reason is for people."""

    cause: Cause
    reason: str

    @classmethod
    def wrong_answer(cls, detail: str) -> Self:
        return cls(Cause.WRONG_ANSWER, f"wrong answer: {detail}")


class Unavailable(ValueError):
    """The cell cannot run on this machine, and is skipped. The message is the reason."""


class WrongAnswer(Exception):
    """The kernel's output failed its check, so its time means nothing."""


class UsersError(Exception):
    """The user's own code has raised an error, or cannot be called. The message says where."""


class Unreadable(Exception):
    """The output lacks a valid result. The message is the reason why its cell fails."""


class CannotStart(Exception):
    """No sample can be taken. The message is the reason why the cell fails."""
