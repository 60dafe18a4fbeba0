"""Work stealing: a thread goes on with the parts that are in its cache, and an idle one takes the oldest."""

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from kernelsweep.backends.team import Team

_Part = TypeVar("_Part")


def share_out(
    team: Team, threads: int, whole: _Part, work: Callable[[_Part, Callable[[_Part], None]], None]
) -> None:
    """Call `work(part, offer)` on every part. It may pass pieces to `offer`, for other threads to do."""
    stacks: list[deque[_Part]] = [deque([whole]), *(deque() for _ in range(threads - 1))]
    changed, busy = threading.Condition(), 0

    def drain(own: deque[_Part]) -> None:
        nonlocal busy

        def offer(part: _Part) -> None:
            with changed:
                own.append(part)
                changed.notify()

        while True:
            with changed:
                while busy and not any(stacks):
                    changed.wait()
                if not any(stacks):
                    return changed.notify_all()
                part = own.pop() if own else max(stacks, key=len).popleft()
                busy += 1
            try:
                work(part, offer)
            finally:
                with changed:
                    busy -= 1
                    changed.notify()

    team.each(stacks, drain)
