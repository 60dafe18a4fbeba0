"""The suites by name. A new one is a module and a line here.

The module holds SUITE or, if the suite has settings of its own, Settings and define().
"""

import importlib
from types import ModuleType

_MODULES = {
    "sort": "kernelsweep.suites.sort.suite",
    "me": "kernelsweep.suites.me.suite",
    "evgen": "kernelsweep.suites.evgen.suite",
    "overhead": "kernelsweep.suites.overhead.suite",
    "command": "kernelsweep.suites.command.suite",
}
SUITE_NAMES = tuple(_MODULES)


def suite_module(name: str) -> ModuleType:
    return importlib.import_module(_MODULES[name])
