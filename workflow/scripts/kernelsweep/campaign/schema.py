"""A JSON Schema of the configuration, for editors.

It completes keys and marks unknown ones. It leaves values alone, since most can be typed in several ways.
"""

from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from kernelsweep.campaign.config import TopLevel
from kernelsweep.campaign.imports import ImportSettings
from kernelsweep.campaign.platforms import Platform
from kernelsweep.suites.base import installed_suites
from kernelsweep.suites.metric_settings import MetricSettings

Schema = dict[str, Any]


def _choices(kind: Any) -> list[object]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return (
        [True, False] if kind is bool else [c for inner in get_args(kind) for c in _choices(inner)]
    )


def _keys_of(model: type[BaseModel]) -> Schema:
    keys: Schema = {}
    for name, field in model.model_fields.items():
        own = keys.setdefault(field.alias or name, {})
        if choices := _choices(field.annotation):
            own["examples"] = choices
        if isinstance(field.default, str | int | float):
            own["default"] = field.default
    return {"properties": keys, "additionalProperties": False}


def json_schema() -> Schema:
    by_suite = [
        {
            "if": {"properties": {"suite": {"const": name}}, "required": ["suite"]},
            "then": _keys_of(entry.load().schema),
        }
        for name, entry in installed_suites().items()
    ]
    suite = {"suite": {"examples": list(installed_suites())}}
    sections = {
        "benchmarks": {"properties": suite, "required": ["suite"], "allOf": by_suite},
        "imports": _keys_of(ImportSettings),
        "platforms": _keys_of(Platform),
    }
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", **_keys_of(TopLevel)}
    schema["properties"] |= {key: {"additionalProperties": one} for key, one in sections.items()}
    return schema


def setting_names() -> set[str]:
    models: list[type[BaseModel]] = [TopLevel, ImportSettings, Platform, MetricSettings]
    models += [entry.load().schema for entry in installed_suites().values()]
    return {name for model in models for name in _keys_of(model)["properties"]}
