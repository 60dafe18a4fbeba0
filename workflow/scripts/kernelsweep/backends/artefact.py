"""What a builder returns, and how it lies in a build folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kernelsweep.files import read_json, write_json

RECORD = "build.json"


@dataclass
class Artefact:
    files: dict[str, bytes]  # the object file or cubin, its listing, and any tables it reads
    facts: dict[str, Any] = field(default_factory=dict)  # instruction mix, registers, sizes

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        write_json(folder / RECORD, self.facts)  # last, so that it marks a complete build


def read_facts(folder: Path) -> dict[str, Any]:
    return read_json(folder / RECORD)


def is_built(folder: Path) -> bool:
    try:
        return os.path.exists(read_facts(folder).get("needs_folder") or folder)
    except (OSError, ValueError):
        return False
