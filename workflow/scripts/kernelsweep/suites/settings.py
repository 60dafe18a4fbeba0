"""The schema of a benchmark. A suite that needs more keys extends it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


class SettingError(Exception):
    """A key of a benchmark, and what is wrong with it."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key, self.problem = key, problem


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | dict) else [value] if value != "" else []


def _as_lists(value: Any) -> Any:
    return (
        [value]
        if value and isinstance(value, list) and isinstance(value[0], str)
        else _as_list(value)
    )


def blank_as_mapping(value: Any) -> Any:
    return {} if value == "" else value


def lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def fraction(value: Any) -> Any:
    return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value


Values = Annotated[list[str], BeforeValidator(_as_list)]
Seconds = Annotated[float, Field(ge=0, le=1e7)]
Margin = Annotated[float, BeforeValidator(fraction), Field(gt=0, lt=1)]
Verdict = Annotated[Literal["slower", "inconclusive"], BeforeValidator(lower_case)]


Script = Annotated[
    str, BeforeValidator(lambda v: "\n".join(map(str, v)) if isinstance(v, list) else v)
]
Selections = Annotated[
    list[dict[str, Values]], BeforeValidator(lambda v: [v] if isinstance(v, dict) else v or [])
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _ignore_letter_case(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and len({str(key).lower() for key in fields}) == len(fields):
            return {str(key).lower(): value for key, value in fields.items()}
        return blank_as_mapping(fields)


class BenchmarkSettings(Section):
    suite: Annotated[str, BeforeValidator(lower_case)]
    matrix: Annotated[dict[str, Values], BeforeValidator(blank_as_mapping)]
    exclude: Selections = []
    tie: Annotated[list[list[str]], BeforeValidator(_as_lists)] = []
    compare: Annotated[Values, BeforeValidator(lambda v: v or [])] = []
    against: str | None = None
    find: Annotated[
        Literal["best", "changes"] | None, BeforeValidator(lambda v: lower_case(v) or None)
    ] = None
    control: bool = False
    headline: str | None = None
    margin: Margin = 0.01
    fail_on: Annotated[list[Verdict], BeforeValidator(_as_list)] = []
    budget: Seconds = 60  # per group
    rounds: Annotated[int, Field(ge=1)] = 1  # at least, whatever the budget
    timeout: Annotated[Seconds, Field(gt=0)] = 600  # per sample
    oversubscribe: bool = False
    scaling: Annotated[Literal["strong", "weak"], BeforeValidator(lower_case)] = "strong"
    profile: Selections = []  # the cells for Nsight Compute
    platforms: Values = []
