"""The report's first screen as text: for the terminal, and as Markdown to paste into a pull request."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.analysis.tables import Tables
from kernelsweep.files import atomic
from kernelsweep.layout import REPORT, SUMMARY
from kernelsweep.report.alerts import Alerts, alerts
from kernelsweep.report.answers import Answered, answer
from kernelsweep.report.tables import Entry, Table
from kernelsweep.report.terms import plain
from kernelsweep.report.view import hardware_name, views
from kernelsweep.wording import count, printable, reused

MAX_LISTED = 10
MAX_ROWS = 12
MAX_WIDTH = 60  # of a column, in characters


@dataclass(frozen=True)
class Summary:
    tables: Tables
    answers: list[Answered]  # those with a regression first, and those with no result last
    alerts: Alerts

    @classmethod
    def of(cls, tables: Tables) -> "Summary":
        answers = [answer(view, tables.as_stored) for view in views(tables)]
        found = alerts([one.view for one in answers], tables.warnings)
        answers.sort(key=lambda one: (not one.lead.is_bad, not one.view.metrics))
        return cls(tables, answers, found)

    @property
    def title(self) -> str:
        names = list(
            dict.fromkeys(about.name.partition("/")[0] for about, _ in self.tables.benchmarks)
        )
        return self.tables.title or (", ".join(names) if 0 < len(names) < 4 else "Benchmark report")

    @property
    def when_and_where(self) -> str:
        tables = self.tables
        days = sorted({text[:10] for text in tables.frames["cells"]["measured"].dropna()})
        machines = "; ".join(dict.fromkeys(hardware_name(vars(m)) for m in tables.machines))
        when = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
        if days and machines:
            return f"Measured {when} on {machines}."
        return (
            f"Written {tables.planned[:10]}; nothing was measured here." if tables.planned else ""
        )

    @property
    def totals(self) -> str:
        statuses = self.tables.frames["cells"]["status"].value_counts()
        each = (f"{statuses.get(status, 0):,} {status}" for status in ("ok", "failed", "skipped"))
        return f"Cells: {', '.join(each)}."

    @property
    def reuse(self) -> str:
        groups = self.tables.frames["cells"].dropna(subset="measured").drop_duplicates("source")
        return reused(list(groups.loc[groups["reused"].astype(bool), "measured"]), len(groups))

    @property
    def gate(self) -> str:
        benchmarks = [about for about, _ in self.tables.benchmarks]
        cells = self.tables.frames["cells"]
        if kinds := {alert.finding.evidence for alert in self.alerts.gate}:
            causes = ["a failed cell"] * ("failed" in kinds) + ["a verdict"] * ("results" in kinds)
            return f"The gate failed, on {' and '.join(causes)}."
        if any(about.fail_on for about in benchmarks):
            return "The gate held."
        if not any(about.paired for about in benchmarks):
            return ""
        is_empty = (cells["status"] == "skipped").all()
        return "Every cell was skipped." if is_empty else "The run passed; it has no gate on speed."

    @property
    def alert_lines(self) -> list[str]:
        lines = []
        for kind in self.alerts.by_kind:
            lines += [plain(alert.finding.text) for alert in kind[:MAX_LISTED]]
            lines += [f"… and {len(kind) - MAX_LISTED:,} more, in the report."] * (
                len(kind) > MAX_LISTED
            )
        return lines


def _cut(text: str) -> str:
    half = MAX_WIDTH // 2
    return text if len(text) <= MAX_WIDTH else f"{text[: half - 1]}…{text[-half:]}"


def _urgency(row: list[Entry]) -> tuple[bool, float]:
    """Which rows stay if not all fit: those that are slower, then in a grid of one column the most changed."""
    ratios = [entry[1] for entry in row if isinstance(entry, tuple) and len(entry) == 3]
    is_slower = any("slower" in (entry if isinstance(entry, tuple) else (entry,)) for entry in row)
    return not is_slower, min(ratios[0], 1 / (ratios[0] or 1)) if len(ratios) == 1 else 1


def _aligned(
    table: Table | None, escape: Callable[[str], str]
) -> tuple[list[list[str]], list[bool], str]:
    """The padded rows with the titles first, which columns hold numbers, and a note."""
    if not (table and table.rows) or (
        len(table.rows) == 1 and "verdict" not in table.columns and not table.note
    ):
        return [], [], ""
    kept = sorted(sorted(range(len(table.rows)), key=lambda i: _urgency(table.rows[i]))[:MAX_ROWS])
    rows = [table.rows[i] for i in kept]
    is_number = list(map(table.has_numbers, range(len(table.columns))))
    texts = [
        [escape(_cut(printable(entry if isinstance(entry, str) else entry[0]))) for entry in row]
        for row in [list[Entry](table.columns), *rows]
    ]
    widths = [max(3, *map(len, column)) for column in zip(*texts, strict=True)]
    padded = [
        [
            (t.rjust if right else t.ljust)(w)
            for t, w, right in zip(row, widths, is_number, strict=True)
        ]
        for row in texts
    ]
    more = f" {count(table.total - len(rows), 'more row')} in the report." * (
        table.total > len(rows)
    )
    return padded, is_number, f"{table.note}{more}".strip()


def answer_lines(one: Answered) -> list[str]:
    rows, _, note = _aligned(one.table, str)
    table = [*("  ".join(row).rstrip() for row in rows), *filter(None, [note])]
    lines = [plain(one.lead.text), *(f"  {line}" for line in table)]
    return list(map(printable, [*lines, *(plain(finding.text) for finding in one.findings)]))


def terminal_summary(summary: Summary, results: Path) -> str:
    lines = [
        summary.title,
        f"{summary.when_and_where} {summary.gate}".strip(),
        *summary.alert_lines,
    ]
    for one in summary.answers:
        lines += ["", one.view.name, *(f"  {line}" for line in answer_lines(one))]
    lines += ["", "The next run retries the groups with a failed cell."] * summary.alerts.is_retried
    gate = f" {summary.gate}" * bool(summary.alerts.gate)
    lines += ["", f"{summary.totals}{gate} Report: {results / REPORT}"]
    return "\n".join(map(printable, lines))


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~$&@#])", r"\\\1", printable(text))


def write_markdown(summary: Summary, results: Path) -> None:
    lines = [f"## {_escaped(summary.title)}", ""]
    lines += [f"{_escaped(summary.when_and_where)} {summary.gate}".strip(), ""]
    lines += [f"> {_escaped(text)}\n" for text in summary.alert_lines]
    for one in summary.answers:
        lines += [f"### {_escaped(one.view.name)}", "", _escaped(plain(one.lead.text)), ""]
        rows, is_number, note = _aligned(one.table, _escaped)
        if rows:
            rule = [
                "-" * (len(title) - 1) + "-:"[right]
                for title, right in zip(rows[0], is_number, strict=True)
            ]
            lines += [f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:])]
            lines += ["", _escaped(note), ""] if note else [""]
        lines += [f"- {_escaped(plain(finding.text))}" for finding in one.findings]
        lines += [""] * bool(one.findings)
    lines += filter(None, [summary.totals, summary.reuse])
    with atomic(results / SUMMARY) as file:
        file.write(("\n".join(lines) + "\n").encode(errors="replace"))
