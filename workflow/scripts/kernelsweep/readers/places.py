"""Whether a sample's ranks ran where the cell said."""

from collections.abc import Sequence

from kernelsweep.model.attempt import PlannedCell
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.sample import RankPlace
from kernelsweep.wording import count, spans

UNSEEN = (
    "no rank reported where it ran, as is so for a static program, so their CPUs are not checked"
)
_BINDING = "Remove the command's own binding, or set `oversubscribe: true`"


def _fault(cell: PlannedCell, places: Sequence[RankPlace]) -> str | None:
    assert cell.rank_rules
    if cell.rank_rules.knows_ranks and len(places) != cell.ranks:
        return f"{count(len(places), 'rank')} ran, but `ranks` is {cell.ranks}"
    if (nodes := len({place.node for place in places})) != cell.nodes:
        return f"the ranks ran on {count(nodes, 'node')}, but `nodes` is {cell.nodes}"
    holders: dict[tuple[str, int], int] = {}
    for place in () if cell.rank_rules.may_share else places:
        for cpu in place.cpus:
            if (other := holders.setdefault((place.node, cpu), place.rank)) != place.rank:
                return f"ranks {other} and {place.rank} share CPU {cpu} of {place.node}. {_BINDING}"
        if len(place.cpus) < (cell.threads or 1):
            has = f"rank {place.rank} has only CPU {spans(place.cpus)}"
            return f"{has} for {cell.threads} threads. {_BINDING}"
    return None


def misplaced(cell: PlannedCell, places: Sequence[RankPlace]) -> Failure | None:
    fault = _fault(cell, places) if places else None
    return Failure(Cause.MISPLACED, fault) if fault else None
