"""The CPUs that this process may use, the best for timing first."""

import os
from collections import Counter
from pathlib import Path


def _text(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""


def _quota(root: Path) -> float:
    """In CPUs: the least of any cgroup above us, of version 2 or 1."""
    quotas = []
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, own = line.split(":", 2)
        for group in (Path(own), *Path(own).parents):
            folder = root / f"sys/fs/cgroup/{controllers}{group}"
            first_version = (_text(folder / f"cpu.cfs_{name}_us") for name in ("quota", "period"))
            limit, _, period = (_text(folder / "cpu.max") or " ".join(first_version)).partition(" ")
            if limit.isdecimal():
                quotas.append(int(limit) / int(period))
    return min(quotas, default=float("inf"))


def _listed(text: str) -> set[int]:
    """Such as 0-3,8."""
    spans = (span.split("-") for span in text.split(",") if span)
    return {cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)}


def cpus_by_preference(root: Path = Path("/")) -> list[int]:
    """Whole cores before their second threads, fast cores before efficient ones, one NUMA node after
    another, and high numbers first, as CPU 0 serves most interrupts. No more than a quota pays for."""
    seen, ranked = Counter[str](), []
    efficient = _listed(_text(root / "sys/devices/cpu_atom/cpus"))  # Intel's; Arm gives a capacity
    for cpu in sorted(os.sched_getaffinity(0), reverse=True):
        folder = root / f"sys/devices/system/cpu/cpu{cpu}"
        seen[core := _text(folder / "topology/thread_siblings_list") or str(cpu)] += 1
        capacity = int(_text(folder / "cpu_capacity") or 0)
        node = max((int(path.name[4:]) for path in folder.glob("node[0-9]*")), default=0)
        ranked.append((seen[core], cpu in efficient, -capacity, -node, -cpu))
    return [-row[-1] for row in sorted(ranked)][: max(1, int(min(_quota(root), len(ranked))))]
