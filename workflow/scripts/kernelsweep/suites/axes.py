"""Parsers for the values of an axis."""

from collections.abc import Callable

from kernelsweep.model.build import AUTO
from kernelsweep.model.recipe import Axis, AxisValue, Cell
from kernelsweep.wording import nearest


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(nearest(text, choices))
        return text.lower()

    return parse


def whole_number(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            number = float(text)  # which reads 1e6 and 1_000 too
        except ValueError:
            number = 0.5
        if not number.is_integer():
            raise ValueError(f"Use a whole number from {lowest} to {highest}.")
        if not lowest <= number <= highest:
            raise ValueError(
                f"The nearest valid value is {lowest if number < lowest else highest}."
            )
        return int(number)

    return parse


def positive_number(text: str) -> str:
    try:
        if 0 < float(text) < 1e9:
            return f"{float(text):.12g}"
    except ValueError:
        pass
    raise ValueError("Use a positive number.")


def yes_or_no(text: str) -> str:
    spellings = {
        "yes": "true",
        "on": "true",
        "1": "true",
        "no": "false",
        "off": "false",
        "0": "false",
    }
    return one_of("true", "false")(spellings.get(text.lower(), text))


def warp_multiple(text: str) -> int:
    """The size of a CUDA block."""
    threads = whole_number(32, 1024)(text)
    if threads % 32:
        raise ValueError(
            f"The nearest valid value is {round(threads / 32) * 32}, a multiple of 32."
        )
    return threads


def or_auto(parse: Callable[[str], AxisValue]) -> Callable[[str], AxisValue]:
    return lambda text: AUTO if text.lower() == AUTO else parse(text)


def is_on_gpu(cell: Cell) -> bool:
    return cell["backend"] == "cuda"


def is_on_cpu(cell: Cell) -> bool:
    return not is_on_gpu(cell)


def on_cuda(
    parse: Callable[[str], AxisValue],
    default: AxisValue,
    elsewhere: AxisValue,
    applies: Callable[[Cell], bool] | None = None,
) -> Axis:
    """An axis with a default of its own for the backend `cuda`."""
    return Axis(
        parse,
        lambda cell: default if is_on_gpu(cell) else elsewhere,
        former=elsewhere,
        applies=applies,
    )
