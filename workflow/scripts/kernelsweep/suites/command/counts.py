"""How many nodes, ranks, threads and GPUs a command's cell uses."""

import math
import re
from collections.abc import Mapping

from kernelsweep.suites.command.template import fill_text
from kernelsweep.suites.settings import SettingError

_LAUNCHER = re.compile(r"(?<![\w.-])(srun|mpirun|mpiexec)(\.\w+)?\s")


def names_a_launcher(script: str) -> bool:
    return bool(_LAUNCHER.search(script))


def count_of(
    key: str, template: str | None, cell: Mapping[str, str], *fallbacks: str | None
) -> int | None:
    """From a setting such as 2*{nodes}, or else from the first fallback that is a count."""
    if not template:
        return next((int(t) for t in fallbacks if t and t.isdecimal() and int(t)), None)
    text = fill_text(template, cell)
    factors = [factor.strip() for factor in text.split("*")]
    if not all(f.isdecimal() and len(f) < 10 and (int(f) or key == "gpus") for f in factors):
        advice = " A GPU's model goes under the platform's `gpus`." * (key == "gpus")
        raise SettingError(key, f"{text!r} is not a positive whole number.{advice}")
    return math.prod(map(int, factors))
