"""What a user's build has compiled, function by function, by objdump."""

import hashlib
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kernelsweep.backends.instructions import instruction_mix
from kernelsweep.files import digest
from kernelsweep.measure.executables import is_executable
from kernelsweep.model.attempt import StoredCell
from kernelsweep.model.build import Function

MOST_BYTES = 2**25  # of all programs and libraries together
MOST_FUNCTIONS = 100
_CONTENTS = ["-j.text", "-j.rodata", "-j.data", "-j.nv_fatbin"]  # with constants, and CUDA kernels
_FUNCTION = re.compile(r"^[0-9a-f]+ <(.+)>:\n((?: .*\n)+)", re.MULTILINE)
_LINE = re.compile(r"^ *[0-9a-f]+:\t([0-9a-f ]+?) *\t(\S+) *(.*)", re.MULTILINE)
# Addresses move with every other function.
_ADDRESS = re.compile(r"-?0x[0-9a-f]+(?=\(%rip\))| *#.*|\b[0-9a-f]+ (?=<)")
_PADDING = re.compile(r"nop|data16|cs$|int3")


def _functions(listing: str) -> Iterator[tuple[str, Function]]:
    for name, text in _FUNCTION.findall(listing):
        lines = [line for line in _LINE.findall(text) if not _PADDING.match(line[1])]
        code = "".join(f"\t{word}\t{_ADDRESS.sub('', operands)}\n" for _, word, operands in lines)
        mix, size = instruction_mix(code), sum(len(raw.replace(" ", "")) for raw, *_ in lines) // 2
        vector = sum(count for kind, count in mix.items() if kind.startswith("vector"))
        on_stack = len(re.findall(r"\(%rsp|-0x\w+\(%rbp|\[sp", code))
        yield name, Function(digest(code), size, mix["instructions"], vector, mix["fma"], on_stack)


def _disassembled(folder: Path) -> tuple[str, dict[str, Function]] | None:
    """A digest of all its programs, and their functions. None if it has none, or very large ones."""
    made = [p for p in sorted(folder.rglob("*")) if not p.is_symlink() and is_executable(p)]
    if sum(path.stat().st_size for path in made) > MOST_BYTES:
        return None
    functions, whole = dict[str, Function](), hashlib.sha256()
    for path in made:
        listing, contents = (
            subprocess.run(
                ["objdump", *flags, f"./{path.name}"], cwd=path.parent, capture_output=True
            ).stdout
            for flags in (["-d", "--wide", "--demangle"], ["-s", *_CONTENTS])
        )
        whole.update(listing + contents)
        prefix = f"{path.relative_to(folder)}: " * (len(made) > 1)
        functions |= {prefix + n: one for n, one in _functions(listing.decode(errors="replace"))}
    return (whole.hexdigest(), functions) if functions else None


def with_machine_code(cells: Sequence[StoredCell], trees: Mapping[int, Path]) -> list[StoredCell]:
    """For the cells that have a tree here. Only the largest of the functions that differ are kept."""
    distinct = set(trees.values())
    is_worth_it = len(distinct) > 1 and shutil.which("objdump")
    known = {tree: found for tree in distinct if is_worth_it and (found := _disassembled(tree))}
    every = [functions for _, functions in known.values()]
    sizes = {name: one.size_bytes for own in every for name, one in own.items()}
    differing = [name for name in sizes if len({own.get(name) for own in every}) > 1]
    kept, described = sorted(differing, key=sizes.__getitem__)[-MOST_FUNCTIONS:], list(cells)
    for index in (index for index, tree in trees.items() if tree in known):
        (code, own), facts = known[trees[index]], cells[index].build_facts
        functions = {name: own[name] for name in kept if name in own}
        kernel = replace(facts["kernel"], code_sha256=code, functions=functions)
        described[index] = replace(cells[index], build_facts=facts | {"kernel": kernel})
    return described
