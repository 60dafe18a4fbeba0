"""How many nodes, ranks, threads and GPUs a command's cell uses."""

import math
import re
from collections.abc import Mapping

from kernelsweep.suites.command.template import fill_text
from kernelsweep.suites.settings import SettingError

MOST_OF_A_KIND, MOST_GPUS_PER_NODE = 10**6, 64
_LAUNCHER = re.compile(r"(?<![\w.-])(srun|mpirun|mpiexec)(\.\w+)?\s")


def names_a_launcher(script: str) -> bool:
    return bool(_LAUNCHER.search(script))


def count_of(
    key: str, template: str | None, cell: Mapping[str, str], *fallbacks: str | None
) -> int | None:
    """From a setting such as 2*{nodes}, or else from the first fallback that is a count."""
    if template:
        text = fill_text(template, cell)
    elif not (text := next((t for t in fallbacks if t and t.isdecimal() and t.strip("0")), "")):
        return None
    factors = [factor.strip() for factor in text.split("*")]
    if not all(f.isdecimal() and (float(f) or key == "gpus") for f in factors):
        advice = " A GPU's model goes under the platform's `gpus`." * (key == "gpus")
        raise SettingError(key, f"{text!r} is not a positive whole number.{advice}")
    if not (count := math.prod(map(float, factors))) <= MOST_OF_A_KIND:
        raise SettingError(key, f"{text:.40} is more than {MOST_OF_A_KIND:,}.")
    return int(count)
