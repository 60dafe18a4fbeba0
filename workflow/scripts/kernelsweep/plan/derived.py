"""The requests for parsing, the tables and the report. Each key covers those before it."""

import os
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kernelsweep.campaign.cells import Benchmark
from kernelsweep.campaign.config import Configuration
from kernelsweep.files import digest
from kernelsweep.layout import OUTCOME, PARSED, REPORT, SUMMARY, TABLE_NAMES, TABLES, slug
from kernelsweep.model.requests import (
    DerivedRequest,
    ImportRequest,
    ParseRequest,
    ReportRequest,
    WantedGroup,
)
from kernelsweep.model.results import BenchmarkInfo
from kernelsweep.plan.code import Code


def parse_request(
    benchmark: Benchmark,
    about: BenchmarkInfo,
    groups: list[WantedGroup],
    earlier: list[str],
    results: Path,
) -> ParseRequest:
    sources = [source for g in groups for source in (g.timed, *(p.source for p in g.profiles))]
    # An attempt can be damaged, or restored. Those with a receipt were read while planning.
    unread = [*earlier, *(source.attempt for source in sources if source.attempt)]
    states = (os.stat(f"{results}/{attempt}") for attempt in unread)
    return ParseRequest(
        **_parsing(about.name),
        key=digest([(state.st_size, state.st_mtime_ns) for state in states]),
        inputs=[source.receipt for source in sources if source.receipt],
        about=about,
        reading=benchmark.reading,
        groups=groups,
        earlier=earlier,
    )


def _parsing(name: str) -> Any:
    return {"title": f"Parsing {name}", "outputs": [f"{PARSED}/{slug(name)}.json"]}


def derived_requests(
    parsing: list[ParseRequest],
    configuration: Configuration,
    code: Code,
    command: str,
    as_stored: bool,
) -> dict[str, DerivedRequest]:
    requests: list[ParseRequest | ImportRequest] = [*parsing]
    requests += [
        ImportRequest(**_parsing(source.name), source=source) for source in configuration.imports
    ]
    parsed = {
        r.outputs[0]: replace(r, key=digest(r, code.whole_key), parser_key=code.parser_key)
        for r in requests
    }
    tables = ReportRequest(
        title="Writing the tables",
        inputs=list(parsed),
        outputs=[f"{TABLES}/{name}.csv" for name in TABLE_NAMES],
        key=digest(
            [request.key for request in parsed.values()], command, as_stored, configuration.title
        ),
        heading=configuration.title,
        parsed=list(parsed),
        command=command,
        as_stored=as_stored,
        planned=datetime.now(UTC).isoformat(timespec="milliseconds"),
    )
    inputs, outputs = [*parsed, *tables.outputs], [REPORT, SUMMARY, OUTCOME]
    report = replace(tables, title="Rendering the report", inputs=inputs, outputs=outputs)
    return {**parsed, TABLES: tables, REPORT: report}
