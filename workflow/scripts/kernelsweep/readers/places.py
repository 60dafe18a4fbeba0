"""Whether a sample's ranks ran where the cell said."""

from collections.abc import Sequence

from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.sample import RankPlace
from kernelsweep.wording import count, spans

_BINDING = "Remove the command's own binding or OMP_NUM_THREADS, or set `oversubscribe: true`"


def _fault(cell: PlannedCell, places: Sequence[RankPlace]) -> str | None:
    assert cell.rank_rules
    if cell.rank_rules.knows_ranks and len(places) != cell.ranks:
        return f"{count(len(places), 'rank')} ran, but `ranks` is {cell.ranks}"
    if len(places) > 1 and max(place.world for place in places) == 1:
        advice = "Use the launcher of its own MPI library, or the right --mpi for srun"
        return f"each of {len(places)} ranks ran as an MPI program of its own. {advice}"
    if (nodes := len({place.node for place in places})) != cell.nodes:
        return f"the ranks ran on {count(nodes, 'node')}, but `nodes` is {cell.nodes}"
    holders: dict[tuple[str, int], int] = {}
    for place in () if cell.rank_rules.may_share else places:
        for cpu in place.cpus:
            if (other := holders.setdefault((place.node, cpu), place.rank)) != place.rank:
                return f"ranks {other} and {place.rank} share CPU {cpu} of {place.node}. {_BINDING}"
        if len(place.cpus) < (threads := max(cell.threads or 1, place.threads)):
            has = f"rank {place.rank} has only CPU {spans(place.cpus)}"
            return f"{has} for {threads} threads. {_BINDING}"
    return None


def misplaced(cell: PlannedCell, places: Sequence[RankPlace]) -> Failure | None:
    fault = _fault(cell, places) if places else None
    return Failure(Cause.MISPLACED, fault) if fault else None


def doubt_of(cell: PlannedCell, places: Sequence[RankPlace]) -> str | None:
    if not (rules := cell.rank_rules):
        return None
    if not places and (cell.nodes > 1 or rules.names_a_launcher):
        return "no rank reported where it ran: no launcher started any, or the program is static"
    if not cell.threads and (threads := max((place.threads for place in places), default=0)) > 1:
        return f"`threads` is not given, so with {count(len(places), 'rank')} each ran {threads} OpenMP threads"
    return None
