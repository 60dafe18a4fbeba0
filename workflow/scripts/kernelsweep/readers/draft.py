"""For writing a reader: a run that is filled in line by line, and the Reader around such runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.run import Lines, Run, Value
from kernelsweep.model.sample import Region

INCOMPLETE = Failure(
    Cause.INCOMPLETE, "the log ends, or goes on to something else, before this run's results"
)


@dataclass
class Draft:
    """The fields are those of a Run."""

    values: list[Value] = field(default_factory=list)
    axes: dict[str, str] = field(default_factory=dict)
    failure: Failure | None = None
    skipped: str | None = None
    check: str = ""
    regions: list[Region] = field(default_factory=list)
    extras: list[Value] = field(default_factory=list)
    hardware: dict[str, str] = field(default_factory=dict)
    doubt: str | None = None
    details: dict[str, str] = field(default_factory=dict)
    note: str | None = None


@dataclass(frozen=True)
class Format:
    """The fields are those of a Reader, but for the last five."""

    drafts: Callable[[Lines], Iterator[Draft]]
    markers: Sequence[str]
    compare: str | None = None
    priority: int = 0
    pools_files: bool = False
    is_a_log: bool = True  # if not, its text is data, and words such as `Killed` tell of no crash
    has_sure_markers: bool = True  # if not, and it finds nothing, the file may be a plain table
    is_one_experiment: bool = False  # a file is, so its cells are compared only with each other
    unless_told: Mapping[str, str] = field(
        default_factory=dict
    )  # for axes that only some runs print
    answer: str | None = None  # the metric in which cells that are compared should agree

    def read(self, lines: Lines) -> Iterator[Run]:
        return (Run(**vars(draft)) for draft in self.drafts(lines))
