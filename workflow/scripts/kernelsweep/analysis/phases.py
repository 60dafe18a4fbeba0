"""Time adds up: what a metric's phases do not explain is its remainder."""

from collections.abc import Mapping, Sequence

from kernelsweep.model.metric import Metric


def remainder_name(parent: str) -> str:
    return f"{parent}_remainder"


def remainder_metrics(metrics: Sequence[Metric]) -> list[Metric]:
    parents = {metric.phase_of for metric in metrics}
    return [
        Metric(remainder_name(metric.name), metric.unit, better=None, phase_of=metric.name)
        for metric in metrics
        if metric.name in parents
    ]


def remainders(
    values: Mapping[str, list[float]], metrics: Sequence[Metric]
) -> dict[str, list[float]]:
    """Each round's time outside all phases. It is negative if they overlap or their timers are coarse."""
    left: dict[str, list[float]] = {}
    for metric in metrics:
        if metric.phase_of and metric.phase_of in values and metric.name in values:
            before = left.get(metric.phase_of, values[metric.phase_of])
            left[metric.phase_of] = [
                a - b for a, b in zip(before, values[metric.name], strict=True)
            ]
    return {
        remainder_name(parent): [
            0.0 if abs(rest) <= 1e-12 * abs(whole) else rest  # rounding in the subtraction
            for rest, whole in zip(rests, values[parent], strict=True)
        ]
        for parent, rests in left.items()
    }
