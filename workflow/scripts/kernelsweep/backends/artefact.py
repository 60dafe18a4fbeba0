"""How a build lies in its folder."""

import os
from pathlib import Path

from kernelsweep.files import read_json, write_json
from kernelsweep.model.build import Artefact, Facts

RECORD = "build.json"
OUTPUT = "builder.log"  # what the process that made it has printed
_SIZES = "sizes.json"


def save_build(artefact: Artefact, folder: Path) -> None:
    for name, content in artefact.files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    files = (path for path in folder.rglob("*") if not path.is_dir() and path != folder / OUTPUT)
    write_json(folder / _SIZES, {str(p.relative_to(folder)): p.lstat().st_size for p in files})
    write_json(folder / RECORD, artefact.facts)  # last, so that it marks a complete build


def read_facts(folder: Path) -> Facts:
    return read_json(folder / RECORD)


def is_intact(folder: Path) -> bool:
    """Whether the build is complete, and all its files are still there. Clusters purge old files."""
    try:
        sizes = read_json(folder / _SIZES)
        is_in_place = os.path.exists(read_facts(folder).get("needs_folder") or folder)
        return is_in_place and all((folder / n).lstat().st_size == s for n, s in sizes.items())
    except (OSError, ValueError):
        return False
