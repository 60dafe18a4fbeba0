"""The kinds of node that Slurm has for a platform."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from kernelsweep.backends.allocation import ask_slurm
from kernelsweep.campaign.config import ConfigError
from kernelsweep.campaign.platforms import Platform
from kernelsweep.wording import nearest


@dataclass(frozen=True, order=True)
class NodeKind:
    """What a job can have on such a node, within one partition."""

    cpus: int
    memory_mb: int
    most_minutes: float
    most_nodes: int
    has_gpus: bool


@functools.cache
def _records(what: str) -> list[dict[str, str]]:
    if (listing := ask_slurm("scontrol", "--all", "--oneliner", "show", what)) is None:
        raise ConfigError("platforms", "Slurm does not answer. Check `sinfo`.")
    # A node's comment comes last, and can hold anything.
    pairs = (re.findall(r"(\w+)=(\S*)", line)[::-1] for line in listing.splitlines())
    return list(filter(None, map(dict, pairs)))


def _minutes(limit: str) -> float:
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return math.inf
    return int(match[1] or 0) * 1440 + int(match[2] or 0) * 60 + int(match[3])


def _holds(tokens: Iterator[str], features: list[str]) -> bool:
    """From left to right, as Slurm reads it."""
    value, operator = True, "&"
    for token in tokens:
        if token in ")]":
            break
        if token in "&,|":
            operator = token
            continue
        own = _holds(tokens, features) if token in "([" else token in features
        value = value or own if operator == "|" else value and own
    return value


def meets(constraint: str, features: list[str]) -> bool:
    if "*" in constraint:  # so many nodes of each feature, and one node needs only one of them
        constraint = re.sub(r"\*\d+[&,]?", "|", constraint)
    return _holds(iter(re.findall(r"[\w.-]+|\S", constraint)), features)


def _kind(node: dict[str, str], partition: dict[str, str], nodes: int) -> NodeKind:
    def within(key: str, value: int) -> int:
        limit = partition.get(key, "")
        return min(value, int(limit)) if limit.isdecimal() and int(limit) else value

    reserved = int(node.get("CoreSpecCount", 0)) * int(node.get("ThreadsPerCore", 1))
    cpus = int(node.get("CPUEfctv") or int(node["CPUTot"]) - reserved)
    memory_mb = int(node["RealMemory"]) - int(node.get("MemSpecLimit", 0))
    return NodeKind(
        within("MaxCPUsPerNode", cpus),
        within("MaxMemPerNode", memory_mb),
        _minutes(partition["MaxTime"]),
        within("MaxNodes", nodes),
        "gpu" in node.get("Gres", ""),
    )


@functools.cache
def kinds_of(name: str, platform: Platform) -> tuple[NodeKind, ...]:
    key, partitions = (
        f"platforms.{name or 'NAME'}",
        {p["PartitionName"]: p for p in _records("partitions")},
    )
    default = [own for own, partition in partitions.items() if partition["Default"] == "YES"]
    if not (wanted := platform.partition.split(",") if platform.partition else default):
        raise ConfigError(f"{key}.partition", "Slurm lists no default partition. Check `sinfo`.")
    kinds = set[NodeKind]()
    for own in wanted:
        if own not in partitions:
            problem = f"Slurm lists no partition {own!r}. {nearest(own, partitions)}"
            raise ConfigError(f"{key}.partition", problem)
        nodes = [
            node
            for node in _records("nodes")
            if own in node.get("Partitions", "").split(",")
            if meets(platform.constraint or "", node.get("AvailableFeatures", "").split(","))
        ]
        kinds |= {_kind(node, partitions[own], len(nodes)) for node in nodes}
    if not kinds:
        what = f"meets {platform.constraint!r}" if platform.constraint else "is listed"
        key += ".constraint" if platform.constraint else ".partition"
        raise ConfigError(key, f"no node of {' or '.join(wanted)} {what}. Check `sinfo -o %P,%f`.")
    return tuple(sorted(kinds))
