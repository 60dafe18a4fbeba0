"""What a table's column holds, from the words of its whole title and from its values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from kernelsweep.readers.numbers import is_number
from kernelsweep.readers.quantities import CLOCK, own_unit
from kernelsweep.units import direction, parse_unit, words_of


class Role(StrEnum):
    METRIC = auto()
    AXIS = auto()
    STATUS = auto()
    UNIT = auto()  # of other columns
    IGNORE = auto()


@dataclass(frozen=True)
class Column:
    role: Role
    name: str
    unit: str = ""
    is_judged: bool = True  # a spread or a speed-up is only shown

    @property
    def declared(self) -> dict[str, None]:
        return {} if self.is_judged else {"better": None}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ROLES = [role.value for role in Role]
MISSING = _words("- -- na n/a #n/a null none") | {""}
FAILED = re.compile(
    r"(?i)(fail(ed|ure)?|error|crash(ed)?|time[d_ -]*out|oom|dnf|killed|cancell?ed|abort(ed)?|wrong|incorrect"
    r"|mismatch|invalid|segfault|out[ _]of[ _]memory|node_fail)(\W.*)?|#.*[!?]"
)
_PASSED = re.compile(
    r"(?i)(ok|pass(ed)?|succe(ss(ful)?|eded)|correct|valid|done|complete(d)?|finished|verified|converged)(\W.*)?"
)
_NO, _YES = _words("false no n 0 0.0 f 0:0"), _words("true yes y 1 1.0 t")
_MISHAPS = _words(
    "failed fail failure crashed crash timed timeout timedout oom killed aborted error errors"
)
_EXITS = _words("exit exitcode returncode return rc")
_TIMINGS = _words(
    "time times timing wall walltime wallclock cputime runtime exectime duration elapsed latency throughput"
    " bandwidth bw perf performance"
)
_AVERAGES = _words("mean avg average median min max minimum maximum best worst")
_SPREADS = _words(
    "std stddev stdev sd dev deviation var variance sem stderr err ci cv iqr mad sigma spread"
)
_OUTCOMES = _words(
    "speedup speed efficiency ratio error errors residual checksum accuracy loss rss uss pss vms peak misses"
    " hits cycles instructions ipc energy utilization utilisation occupancy score overhead diff"
    " improvement gain usage used percent pct swaps comparisons achieved"
)
_MEMORY = _words("mem memory ram heap")
_SETTINGS = _words("limit timeout budget sleep interval period deadline target steps dt window")
_CHECKS = _words(
    "status correct correctness valid validation validated pass passed ok success verified verify"
    " verification check match matches"
)
_REPEATS = _words("run repeat repetition rep round trial sample attempt replicate")
_COUNTERS = _REPEATS | _words("iteration iter index idx id no nr num number unnamed 0 i")
_REMARKS = _words("note notes comment comments remark remarks date timestamp datetime")
_RARELY_A_UNIT = re.compile("(?i)min|h|ps|yrs?|(day|week|year)s?|b|m")
_BRACKETED = re.compile(r"(.*?)[ _]*[(\[]\s*(?:in )?(.+?)[)\]]+(.*)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{4}.*")
_FRACTION = re.compile(r"[+-]?(\d*+)[.,](\d++)([eE].*)?")
_RATE_END = re.compile(
    r"(?i)(?<![a-z])(?:(?P<amount>[kmgt]i?b|[kmgt]?(?:flop|op|key|elem|item|event)s?)[ _]?"
    r"(?:per|_|/)[ _]?s(?:ec|econd)?"
    r"|(?P<bytes>[kmgt]i?b)s)$"
)


def _is_measured(unit: str) -> bool:
    found = parse_unit(unit)
    return found.name == "s" or found.is_rate


def _cased(unit: str) -> str:
    """A title in lower case has lost the capitals of MB and GFLOPS."""
    if size := re.fullmatch(r"(?i)([kmgt])(i?)b", unit):
        return f"{size[1].upper()}{size[2].lower()}B"
    return unit.capitalize() if re.fullmatch("[mgt](flop|op|key|elem|item|event)s?", unit) else unit


def name_and_unit(title: str) -> tuple[str, str]:
    if clock := re.fullmatch(r"(?i)(.*?) *[(\[]hh?:mm[)\]]", title):
        return clock[1].lower(), "h"
    if (found := _BRACKETED.fullmatch(title)) and (
        parse_unit(found[2]).is_known or (not found[3] and parse_unit(found[2]).better != "unknown")
    ):
        return f"{found[1]}{found[3]}".lower(), found[2]
    if rate := _RATE_END.search(title):
        unit = f"{_cased(rate['amount'] or rate['bytes'])}/s"
        return title[: rate.start()].strip(" _-").lower() or title.lower(), unit
    words = words_of(title)
    if (
        "per" in words
        and parse_unit(title).name in ("s", "1/s", "B/s")
        and words[0] not in _TIMINGS
    ):
        return title.lower(), title  # keys/ms, ns_per_op
    # Of the words that are units, the last: `ms_mean`, `time_us_p99`.
    for word in reversed(words):
        unit, is_last = _cased(word), word == words[-1]
        follows_a_name = bool(words[1:]) and (is_last or words[words.index(word) - 1] in _TIMINGS)
        is_rare = _RARELY_A_UNIT.fullmatch(word) or (word == "s" and not follows_a_name)
        if not is_rare and (_is_measured(unit) or (is_last and parse_unit(unit).name == "B")):
            if "per" in words[: words.index(word)] and not set(words) & (_TIMINGS - {"throughput"}):
                return title.lower(), f"1/{unit}"  # as in `avg_rows_per_sec`
            alone = re.search(rf"(?i)(?<![a-z]){word}(?![a-z])", title)
            at = alone.start() if alone and not is_last else title.lower().rfind(word)
            name = (
                re.sub("(?i)[ _-]in[ _-]$", "", title[:at]).rstrip(" _-/.")
                + title[at + len(word) :]
            )
            return name.strip(" _-").lower() or (
                "time" if parse_unit(unit).name == "s" else word
            ), unit
    return title.lower(), ""


def is_timing(title: str) -> bool:
    """By its title alone."""
    words = set(words_of(title))
    is_one = words & _TIMINGS or _is_measured(name_and_unit(title)[1])
    is_one = is_one and words_of(name_and_unit(title)[0]) != ["time", "step"]
    return bool(is_one) and not words & (_SETTINGS | {"unit", "units", "stamp"})


def _is_a_quantity(cell: str) -> bool:
    own = own_unit(cell)
    return is_number(re.split(r"±|\+/-", cell)[0]) or bool(
        CLOCK.fullmatch(cell) or (own and parse_unit(own[1]).is_known)
    )


def _is_a_status(words: set[str], given: list[str], has_blanks: bool) -> bool:
    said = {cell.lower() for cell in given}
    is_plain = words <= _CHECKS | _MISHAPS | _words("is has result results test out message msg")
    if words & _EXITS and words <= _EXITS | {"code", "status", "value"}:
        return True
    if is_plain and words & (_CHECKS | _MISHAPS) and said <= _YES | _NO:
        return True
    if is_plain and words & _MISHAPS and has_blanks:  # a message where there is an error
        return not any(map(is_number, given))
    known = [cell for cell in said if _PASSED.fullmatch(cell) or FAILED.fullmatch(cell)]
    is_named = bool(words & (_CHECKS | {"state", "result", "outcome"}))
    return 2 * len(known) > len(said) or (
        is_named and bool(known) and not any(map(is_number, given))
    )


def has_failed(title: str, cell: str) -> bool:
    """In a column of statuses, a word that does not say that the run went well says that it did not."""
    words, said = set(words_of(title)), cell.lower()
    if said in MISSING or _PASSED.fullmatch(cell):
        return False
    is_a_mishap = words & (_MISHAPS | _EXITS) or (words == {"status"} and said.isdecimal())
    return said not in (_NO if is_a_mishap else _YES)


def _numbers_repeats(words: set[str], given: list[str]) -> bool:
    numbers = [
        re.fullmatch(r"(?i)(?:run|rep|trial|r|#)?[ _-]?(\d{1,18})(?:\.0)?", c) for c in given
    ]
    if not (words <= _COUNTERS and all(numbers)):
        return False
    distinct = sorted({int(number[1]) for number in numbers if number})
    is_counting = distinct[0] <= 1 and distinct[-1] - distinct[0] < len(distinct)
    return is_counting or (bool(words & _REPEATS) and "num" not in words)


def _looks_measured(cells: list[str]) -> bool:
    """A setting is a round number or a power of two, and one of three digits comes back in other rows."""
    least = 3 if len(set(cells)) > 0.75 * len(cells) else 4
    fractions = [found for cell in cells if (found := _FRACTION.fullmatch(cell))]
    digits = [(found[1] + found[2]).strip("0") for found in fractions if found[2].strip("0")]
    return 2 * sum(len(own) >= least and own[-3:] not in ("125", "625") for own in digits) > len(
        cells
    )


def _guess(title: str, cells: Sequence[str]) -> Column:
    words, (name, unit) = set(words_of(title)), name_and_unit(title)
    axis = Column(Role.AXIS, title.lower())
    if not (given := [cell for cell in cells if cell.lower() not in MISSING]):
        return replace(axis, role=Role.AXIS if any(cells) and not is_timing(title) else Role.IGNORE)
    if words & {"unit", "units"} and all(parse_unit(cell).is_known for cell in given):
        return Column(Role.UNIT, " ".join(w for w in words_of(title) if w not in ("unit", "units")))
    if not is_timing(title) and _is_a_status(words, given, len(given) < len(cells)):
        return replace(axis, role=Role.STATUS)
    is_when = words & {"start", "end", "started", "finished"} and words & {"time", "at"}
    if (
        (words and words <= _REMARKS)
        or all(map(_DATE.fullmatch, given))
        or _numbers_repeats(words, given)
    ):
        return replace(axis, role=Role.IGNORE)
    told = [cell for cell in given if not FAILED.fullmatch(cell)]
    if 2 * sum(map(_is_a_quantity, told)) < len(told) or words & _SETTINGS:
        return axis
    if is_when:
        return replace(axis, role=Role.IGNORE)
    if words & _SPREADS or words & {"speedup", "ratio", "percent", "pct"} or "%" in title:
        return Column(Role.METRIC, name, unit, is_judged=False)
    units = {parse_unit(own[1]).name if (own := own_unit(cell)) else "" for cell in told}
    if is_timing(title) or (words & _MEMORY and parse_unit(unit).name == "B") or units == {"s"}:
        return Column(Role.METRIC, name, unit)
    looks_measured = _looks_measured(told)
    is_a_size = parse_unit(unit).name == "B" and not words & (_OUTCOMES | _MEMORY | _AVERAGES)
    is_an_outcome = words & (_OUTCOMES | {"result"}) or words <= _AVERAGES
    if words and (is_an_outcome or (looks_measured and not is_a_size and "size" not in words)):
        return Column(
            Role.METRIC, name, unit, direction(name, unit) != "unknown" or words <= _AVERAGES
        )
    return axis


def _as_told(title: str, told: str, guess: Column) -> Column:
    name, unit = name_and_unit(title)
    if told.lower() not in ROLES:
        return Column(Role.METRIC, name, told)
    role = Role(told.lower())
    if role is guess.role and role is not Role.METRIC:
        return guess
    return Column(role, name, unit) if role is Role.METRIC else Column(role, title.lower())


def columns_of(
    titles: Sequence[str], rows: Sequence[Sequence[str]], told: Mapping[str, str | Column]
) -> list[Column]:
    """`told` is by the title in lower case."""
    columns: list[Column] = []
    for index, title in enumerate(titles):
        how = told.get(title.lower())
        column = how if isinstance(how, Column) else _guess(title, [row[index] for row in rows])
        column = _as_told(title, how, column) if isinstance(how, str) else column
        name = column.name or ("" if column.role is Role.UNIT else f"column {index + 1}")
        for other in (title.lower(), f"{title.lower()} (column {index + 1})"):
            if any(name == earlier.name and earlier.role is column.role for earlier in columns):
                name = other
        columns.append(replace(column, name=name))
    return columns
