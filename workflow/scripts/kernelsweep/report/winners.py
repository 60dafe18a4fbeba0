"""Which cell of each group wins, in one sentence for the whole benchmark."""

import math
from collections import Counter, defaultdict
from typing import Any

from kernelsweep.report.ratios import Ratio
from kernelsweep.report.verdicts import DECIDED, how_it_compares, names, verdict_sentence
from kernelsweep.report.view import Finding, View
from kernelsweep.wording import count

MAX_WINNERS, MAX_PLACES = 2, 4  # that are named
Rows = list[Any]  # a group's comparisons, the best candidate first


def _gain(row: Any) -> float:
    ratio = row["ratio"]
    return 0 if math.isnan(ratio) else ratio if row["better"] == "higher" else 1 / (ratio or 1e-99)


def _groups(view: View, metric: str) -> dict[int, Rows]:
    rows, groups = view.tables["comparisons"], defaultdict(list)
    own = (rows["metric"] == metric) & (rows["compare"] == view.compare) & ~rows["control"]
    for row in sorted(rows[own].to_dict("records"), key=_gain, reverse=True):
        groups[row["_group"]].append(row)
    return dict(sorted(groups.items()))


def _is(verdict: str, row: Any) -> bool:
    """Unpaired runs have only their medians to go by."""
    if row["paired"] or row["better"] == "unknown":
        return bool(row["verdict"] == verdict)
    return _gain(row) > 1 if verdict == "faster" else 0 < _gain(row) < 1


def _winner(rows: Rows) -> str | None:
    if faster := next((row for row in rows if _is("faster", row)), None):
        return str(faster["candidate"])
    return rows[0]["baseline"] if all(_is("slower", row) for row in rows) else None


def _heaviest(view: View, groups: list[Rows]) -> Rows:
    """The fullest group that takes longest, as it is the likeliest to matter."""
    sign, medians = -1 if view.headline.better == "higher" else 1, view.medians
    return max(groups, key=lambda rows: (len(rows), sign * medians[view.baseline_of(rows[0])]))


def _at(view: View, row: Any) -> str:
    return f"at {where}, " if (where := view.where(row)) else ""


def _of_pairs(view: View, groups: list[Rows]) -> Finding:
    """Each candidate has a baseline of its own, as in a test for regressions. The worst is the news."""
    every = [row for rows in groups for row in rows]
    # Of many unpaired ratios, the worst is the news too.
    slower = [r for r in every if r["verdict"] == "slower" or (len(every) > 3 and _is("slower", r))]
    decided = [[row] for row in every if row["verdict"] in DECIDED]
    row = min(slower, key=_gain) if slower else _heaviest(view, decided or groups)[0]
    sentence = _at(view, row) + verdict_sentence(row, view, with_values=True)
    if len(every) > 1 and row["paired"]:
        totals = Counter(one["verdict"] for one in every).most_common()
        sentence += f"; in all, {', '.join(f'{n:,} {verdict}' for verdict, n in totals)}"
    return Finding(sentence, cell=row["_cell"], is_bad=row["verdict"] == "slower")


def _but_for_the_total(view: View, groups: dict[int, Rows]) -> str:
    """The headline may be a phase, and what wins there can lose the whole."""
    total = view.headline.phase_of
    wholes = _groups(view, total) if total and view.has_other_phases else {}
    others = [
        (winner, rows[0])
        for number, rows in wholes.items()
        if (winner := _winner(rows)) and winner != _winner(groups.get(number, rows))
    ]
    if not others:
        return ""
    winner, row = others[-1]
    places = [view.where(row) for name, row in others if name == winner]
    where = f"at {' and '.join(places)}" if len(places) < 3 else f"in {len(places):,} groups"
    name = view.named(row["compare"], winner)
    return f"; but the {view.word(str(total))} is shortest with {name}" + f" {where}" * any(places)


def _tally(view: View, groups: list[Rows]) -> str:
    """Such as "b wins in 2 of 3 groups, a in 1"."""
    won = defaultdict(list)
    for rows in groups:
        won[_winner(rows)].append(rows[0])
    won.pop(None, None)
    parts = list[str]()
    for winner, rows in sorted(won.items(), key=lambda pair: -len(pair[1]))[:MAX_WINNERS]:
        places, name = (
            [view.where(row) for row in rows],
            view.named(rows[0]["compare"], str(winner)),
        )
        where = f"in {len(rows):,}" + f" of {len(groups):,} groups" * (not parts)
        if len(rows) == len(groups):
            where = f"in all {len(groups):,} groups" * (len(groups) > 1)
        elif len(groups) <= MAX_PLACES and all(0 < len(place) <= 16 for place in places):
            where = f"at {' and '.join(places)}"
        parts.append(f"{name}{' wins' * (not parts)} {where}".strip())
    more = len(won) - MAX_WINNERS
    return ", ".join(parts) + f", and {count(more, 'other')} in the rest" * (more > 0)


def _turned(row: Any, view: View) -> Any:
    """The same comparison, of the baseline against the candidate."""
    ends = ("ratio", "low", "high")
    ratios = dict(zip(ends, Ratio(*(row[end] for end in ends)).inverse, strict=True))
    sides = {"candidate": row["baseline"], "baseline": row["candidate"]}
    return row | ratios | sides | {"_cell": view.baseline_of(row)}


def _of_several(view: View, groups: list[Rows]) -> Finding:
    rows = _heaviest(view, [own for own in groups if _winner(own)] or groups)
    winner = _winner(rows)
    row = next((row for row in rows if row["candidate"] == winner), rows[0])
    if not winner:
        found = _of_pairs(view, [[row]])
        return found._replace(text=f"no clear winner: {found.text}", is_bad=False)
    # Both intervals are against the baseline, so only if they lie apart is the order sure.
    close = [
        r for r in rows if r is not row and r["low"] <= row["high"] and row["low"] <= r["high"]
    ]
    if winner == row["baseline"]:
        row, close = _turned(row, view), []
    candidate, other = names(row, view)
    is_alone = {_winner(own) for own in groups} <= {winner, None}
    other = f"the next best, {other}" if winner == rows[0]["baseline"] else other
    sentence = f"{_tally(view, groups)}: {_at(view, row)}{'it' if is_alone else candidate} "
    sentence += f"{how_it_compares(row, view, other)}, with {view.value(row['_cell'])}"
    sentence += f", though {names(close[0], view)[0]} may be as good" if close else ""
    return Finding(sentence, cell=row["_cell"])


def who_wins(view: View) -> Finding | None:
    """Without its full stop. None if nothing is compared."""
    if not (groups := _groups(view, view.headline.name)):
        return None
    every = list(groups.values())
    is_in_pairs = view.is_chained or all(len(rows) == 1 for rows in every)
    found = (_of_pairs if is_in_pairs else _of_several)(view, every)
    is_bad = found.is_bad or (
        view.compare == "rev" and any(_is("slower", r) for rows in every for r in rows)
    )
    return found._replace(text=found.text + _but_for_the_total(view, groups), is_bad=is_bad)
