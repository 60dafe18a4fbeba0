"""The formats by name. A new one is a module with read(lines) -> runs, and a line here."""

from kernelsweep.logs import mg_check

READERS = {"mg-check": mg_check}
