"""The formats by name. A new one is a module in formats/, and a line here."""

from types import ModuleType

from kernelsweep.logs.formats import (
    bitonic,
    epcc,
    google_benchmark,
    gridpack_output,
    gridpack_summary,
    hyperfine,
    madevent,
    maqao,
    mg_check,
    mg_tput,
    ncu,
    ncu_csv,
    nvbench,
    table,
)

# A file goes to the first whose marker it holds, so a format that embeds another comes before it.
READERS: dict[str, ModuleType] = {
    "gridpack-summary": gridpack_summary,
    "gridpack-output": gridpack_output,
    "madevent": madevent,
    "mg-tput": mg_tput,
    "mg-check": mg_check,
    "bitonic": bitonic,
    "maqao": maqao,
    "epcc": epcc,
    "ncu-csv": ncu_csv,
    "ncu": ncu,
    "nvbench": nvbench,
    "google-benchmark": google_benchmark,
    "hyperfine": hyperfine,
    "csv": table,
}
