"""Each cell's headline, as aligned lines."""

from kernelsweep.report.numbers import format_quantity
from kernelsweep.report.view import View
from kernelsweep.wording import count


def median_lines(view: View) -> list[str]:
    if not view.metrics:
        return []
    rows, lines = view.summary(view.headline.name), []
    for number, cell in view.measured.iterrows():
        middle, low, high = (
            format_quantity(value, view.headline.unit) for value in rows.loc[number]
        )
        spread = f"({low} to {high}, {count(cell['rounds'], 'round')})"
        lines.append((middle, spread, view.values(cell) if view.varying else ""))
    widths = [max(len(line[column]) for line in lines) for column in (0, 1)]
    return [f"{a:>{widths[0]}}  {b:{widths[1]}}  {name}".rstrip() for a, b, name in lines]
