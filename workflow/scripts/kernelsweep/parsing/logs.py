"""From one import's files to benchmarks. Only new or changed files are read."""

from dataclasses import dataclass
from pathlib import Path

from kernelsweep.files import digest
from kernelsweep.layout import CACHE, slug
from kernelsweep.model.requests import ImportRequest
from kernelsweep.model.results import Parsed
from kernelsweep.model.run import Log
from kernelsweep.readers.files import read_log
from kernelsweep.readers.imports import imported
from kernelsweep.records import load_if_whole, save_record


@dataclass(frozen=True)
class _CachedLogs:
    by_stamp: dict[str, Log]


def parse_import(request: ImportRequest, results: Path) -> Parsed:
    source, cache = request.source, results / CACHE / f"{slug(request.source.name)}.json"
    known = (load_if_whole(_CachedLogs, cache) or _CachedLogs({})).by_stamp
    reading = digest(source.rules, request.parser_key)
    paths = {digest(file, reading): Path(file[0]) for file in source.files}
    logs = {
        stamp: known.get(stamp) or read_log(path, source.rules) for stamp, path in paths.items()
    }
    if logs.keys() != known.keys():
        save_record(cache, _CachedLogs(logs))
    return imported(source, list(logs.values()))
