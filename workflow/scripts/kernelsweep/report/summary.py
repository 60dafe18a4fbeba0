"""The findings as text: for the terminal, and as Markdown to paste into a pull request."""

import re
from pathlib import Path

from kernelsweep.analysis.tables import Tables
from kernelsweep.files import atomic
from kernelsweep.layout import REPORT, SUMMARY
from kernelsweep.report.findings import Found, is_retried
from kernelsweep.report.view import hardware_name
from kernelsweep.wording import printable, reused

MAX_LISTED = 10


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - MAX_LISTED
    return lines[:MAX_LISTED] + [f"… and {more:,} more, in the report."] * (more > 0)


def totals(tables: Tables) -> str:
    statuses = tables.frames["cells"]["status"].value_counts()
    return (
        "Cells: "
        + ", ".join(
            f"{statuses.get(status, 0):,} {status}" for status in ("ok", "failed", "skipped")
        )
        + "."
    )


def when_and_where(tables: Tables) -> str:
    """Empty if all results are imported."""
    days = sorted({text[:10] for text in tables.frames["cells"]["measured"].dropna()})
    machines = "; ".join(dict.fromkeys(hardware_name(vars(m)) for m in tables.machines))
    when = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    return f"Measured {when} on {machines}." if days and machines else ""


def what_was_reused(tables: Tables) -> str:
    groups = tables.frames["cells"].dropna(subset="measured").drop_duplicates("source")
    return reused(list(groups.loc[groups["reused"].astype(bool), "measured"]), len(groups))


def terminal_summary(
    tables: Tables, found: Found, cells: list[str], verdicts: list[str], results: Path
) -> str:
    """`cells` and `verdicts` are those that failed."""
    lines = [
        line
        for view, own in found
        for line in (view.name, *(f"  {finding.text}" for finding in own))
    ]
    lines += _some(tables.warnings) + _some(cells + verdicts)
    if any(is_retried(view) for view, _ in found):
        lines.append("The next run retries the groups with a failed cell.")
    return "\n".join(map(printable, [*lines, f"{totals(tables)} Report: {results / REPORT}"]))


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~$&@#])", r"\\\1", printable(text))


def write_markdown(tables: Tables, found: Found, failures: list[str], results: Path) -> None:
    lines = ["## kernelsweep findings", ""]
    for view, own in found:
        lines += [
            f"**{_escaped(view.name)}**",
            "",
            *(f"- {_escaped(finding.text)}" for finding in own),
            "",
        ]
    lines += [f"> {_escaped(text)}\n" for text in _some(tables.warnings) + _some(failures)]
    lines.append(f"{totals(tables)} {_escaped(when_and_where(tables))}".strip())
    lines += filter(None, [what_was_reused(tables)])
    with atomic(results / SUMMARY) as file:
        file.write(("\n".join(lines) + "\n").encode(errors="replace"))
