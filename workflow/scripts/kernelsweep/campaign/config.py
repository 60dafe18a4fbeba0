"""Read the configuration files, and turn whatever is wrong with them into one message."""

import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from kernelsweep.campaign.schema import Configuration, Section
from kernelsweep.wording import nearest


class ConfigError(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")


class _TextLoader(yaml.SafeLoader):
    """Keeps values as typed, for the schema to convert: YAML would read 1.10 as 1.1, 010 as 8."""

    yaml_implicit_resolvers: ClassVar = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value!r} is given twice", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return yaml.load(file, _TextLoader) or {}
    except FileNotFoundError:
        advice = "no such file. `kernelsweep init` writes one, and --configfile names another."
        raise ConfigError(str(path), advice) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path}, line {line}", f"{error.problem}.") from None
    except (OSError, yaml.YAMLError) as error:
        raise ConfigError(str(path), " ".join(str(error).split())) from None


def _merged(base: Any, update: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(update, Mapping)):
        return update
    return {**base, **{key: _merged(base.get(key), value) for key, value in update.items()}}


def _keys_at(location: Sequence[str | int]) -> list[str]:
    kind: Any = Configuration
    for part in location:
        is_section = isinstance(kind, type) and issubclass(kind, Section)
        kind = kind.model_fields[part].annotation if is_section else typing.get_args(kind)[-1]
    return list(kind.model_fields)


def _explained(error: ErrorDetails) -> ConfigError:
    *parents, _ = location = error["loc"] or ("the configuration",)
    key = ".".join(part for part in location if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        return ConfigError(key, f"unknown key. {nearest(str(location[-1]), _keys_at(parents))}")
    if error["type"] == "missing":
        return ConfigError(key, "this key is required.")
    if error["type"] in ("model_type", "dict_type"):
        problem = "It should hold `key: value` lines."
    else:
        problem = error["msg"].removeprefix("Value error, ").rstrip(".") + "."
    return ConfigError(key, f"{error['input']!r:.80} is not valid. {problem}")


def load_configuration(paths: Sequence[Path], overrides: Mapping[str, Any]) -> Configuration:
    content: Any = {}
    for path in paths:
        content = _merged(content, _read(path))
    try:
        return Configuration.model_validate(_merged(content, overrides) if overrides else content)
    except ValidationError as errors:
        # A misspelt key is both unknown and missing, and the first says more.
        raise _explained(
            min(errors.errors(), key=lambda e: e["type"] != "extra_forbidden")
        ) from None
