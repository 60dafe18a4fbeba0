"""What a builder returns, and how it lies in a build folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

RECORD = "build.json"


@dataclass
class Artefact:
    files: dict[str, bytes]  # the object file or cubin, its listing, and any tables it reads
    facts: dict[str, Any] = field(default_factory=dict)  # instruction mix, registers, sizes

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        (folder / RECORD).write_text(json.dumps(self.facts, indent=1))


def read_facts(folder: Path) -> dict[str, Any]:
    return json.loads((folder / RECORD).read_text())
