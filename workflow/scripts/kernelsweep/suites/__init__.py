"""The suites by name. A new one is a module that defines SUITE, and a line here."""

import importlib

from kernelsweep.suites.interface import Suite

_MODULES = {
    "sort": "kernelsweep.suites.sort.suite",
    "me": "kernelsweep.suites.me.suite",
    "overhead": "kernelsweep.suites.overhead.suite",
}
SUITE_NAMES = tuple(_MODULES)


def get_suite(name: str) -> Suite:
    return importlib.import_module(_MODULES[name]).SUITE
