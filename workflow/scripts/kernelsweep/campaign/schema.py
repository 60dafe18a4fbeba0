"""The configuration's schema."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from kernelsweep.suites import SUITE_NAMES
from kernelsweep.suites.interface import one_of


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | dict) else [value] if value != "" else []


def _blank_as_mapping(value: Any) -> Any:
    return {} if value == "" else value


def _fraction(value: Any) -> Any:
    return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value


Values = Annotated[list[str], BeforeValidator(_as_list)]
Seconds = Annotated[float, Field(ge=0, le=1e7)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _ignore_letter_case(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and len({str(key).lower() for key in fields}) == len(fields):
            return {str(key).lower(): value for key, value in fields.items()}
        return _blank_as_mapping(fields)


class BenchmarkSection(Section):
    suite: Annotated[str, BeforeValidator(lambda name: one_of(*SUITE_NAMES)(str(name)))]
    matrix: Annotated[dict[str, Values], BeforeValidator(_blank_as_mapping)]
    compare: str | None = None
    budget: Seconds = 60  # per group
    timeout: Annotated[Seconds, Field(gt=0)] = 600  # per sample
    margin: Annotated[float, BeforeValidator(_fraction), Field(gt=0, lt=1)] = 0.01


class Configuration(Section):
    benchmarks: Annotated[dict[str, BenchmarkSection], BeforeValidator(_blank_as_mapping)] = {}
    remeasure: Values = []
