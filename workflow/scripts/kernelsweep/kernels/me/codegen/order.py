"""The order of a routine's temporaries: the same arithmetic, written down differently."""

import random
from collections.abc import Iterable
from dataclasses import replace

from kernelsweep.kernels.me.algebra import LEAVES, Routine, written_out


def _shuffled(routine: Routine, seed: str) -> Iterable[int]:
    """At each step, any operation whose arguments are ready."""
    chance = random.Random(seed)
    waiting = {
        position: {a for a in arguments if routine.operations[a][0] not in LEAVES}
        for position, (kind, *arguments) in enumerate(routine.operations)
        if kind not in LEAVES
    }
    users: dict[int, list[int]] = {position: [] for position in waiting}
    for position, arguments in waiting.items():
        for argument in arguments:
            users[argument].append(position)
    ready = [position for position, arguments in waiting.items() if not arguments]
    while ready:
        yield (position := ready.pop(chance.randrange(len(ready))))
        for user in users[position]:
            waiting[user].remove(position)
            if not waiting[user]:
                ready.append(user)


def reordered(routine: Routine, order: str) -> Routine:
    """`order` is numbered (as traced), first-use, or shuffle-SEED."""
    if order == "numbered":
        return routine
    first = () if order == "first-use" else _shuffled(routine, order)
    operations, results = written_out(routine.operations, first, routine.results)
    return replace(routine, operations=operations, results=results)
