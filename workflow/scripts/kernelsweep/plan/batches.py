"""On Slurm, small groups share a job, since each job waits in the queue and is slow to start."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from kernelsweep.cluster.sites import Site
from kernelsweep.files import digest
from kernelsweep.layout import SHARED_JOBS
from kernelsweep.model.requests import BatchRequest, MeasureRequest, Resources
from kernelsweep.plan.builds import MOST_BATCHES
from kernelsweep.plan.numbering import Numbering
from kernelsweep.wording import count

SMALL_S = 120  # a budget
BATCH_S = 1800  # of budgets. Beyond that, there are more than MOST_BATCHES
AROUND_A_GROUP_S = 10  # in a time limit. A job that reaches it is continued by another


def _request(groups: Mapping[str, MeasureRequest]) -> BatchRequest:
    first, *others = groups.values()
    asked: list[Resources] = [group.resources for group in groups.values() if group.resources]
    largest = max(asked, key=lambda one: (one.cpus_per_task, one.mem_mb))
    seconds = sum(group.goal.budget_s + AROUND_A_GROUP_S for group in others)
    return BatchRequest(
        title=f"{first.title}, and {count(len(others), 'other group')}",
        reason=first.reason if all(group.reason == first.reason for group in others) else "",
        inputs=list(dict.fromkeys(job for group in groups.values() for job in group.inputs)),
        environment=first.environment,
        setup=first.setup,
        resources=replace(
            largest,
            runtime=max(one.runtime for one in asked) + math.ceil(seconds / 60),
            mem_mb=max(one.mem_mb for one in asked),
        ),
        members=list(groups),
    )


def batches(
    pending: Mapping[str, tuple[MeasureRequest, Site]], numbering: Numbering
) -> Iterator[tuple[str, BatchRequest]]:
    alike = defaultdict[object, dict[str, MeasureRequest]](dict)
    for job, (group, site) in pending.items():
        if site.kinds and (asked := group.resources) and group.goal.budget_s <= SMALL_S:
            size = asked.cpus_per_task if site.exclusive else None  # which selects the nodes
            alike[site, group.environment, asked.nodes, asked.gres, size][job] = group
    for groups in alike.values():
        budgets_s = sum(group.goal.budget_s for group in groups.values())
        jobs = max(MOST_BATCHES, math.ceil(budgets_s / BATCH_S))
        for members in (list(groups)[first::jobs] for first in range(jobs)):
            if len(members) > 1:
                job = numbering.following(f"{SHARED_JOBS}/{digest(members)}")
                yield job, _request({member: groups[member] for member in members})
