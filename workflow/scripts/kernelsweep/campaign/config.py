"""Read the configuration files, and turn whatever is wrong with them into one message."""

import contextlib
import re
import shlex
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import yaml
from pydantic import BeforeValidator, ValidationError
from pydantic_core import ErrorDetails

from kernelsweep.campaign.imports import ImportSettings, resolve
from kernelsweep.campaign.platforms import Platform
from kernelsweep.layout import RESULTS
from kernelsweep.model.recipe import Workspace
from kernelsweep.model.requests import Import
from kernelsweep.suites.base import installed_suites
from kernelsweep.suites.settings import (
    BenchmarkSettings,
    Section,
    SettingError,
    Values,
    blank_as_mapping,
)
from kernelsweep.wording import nearest

DEFAULT_CONFIG = Path("config/config.yaml")
_S = typing.TypeVar("_S", bound=Section)


class TopLevel(Section):
    title: str = ""
    benchmarks: Annotated[dict[str, object], BeforeValidator(blank_as_mapping)] = {}
    imports: Annotated[dict[str, ImportSettings], BeforeValidator(blank_as_mapping)] = {}
    platforms: Annotated[dict[str, Platform], BeforeValidator(blank_as_mapping)] = {}
    remeasure: Values = []
    reprobe: bool = False


@dataclass(frozen=True)
class Configuration:
    benchmarks: dict[str, BenchmarkSettings]
    imports: list[Import]
    platforms: dict[str, Platform]
    remeasure: list[str]
    reprobe: bool
    workspace: Workspace
    title: str = ""


class ConfigError(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")


@contextlib.contextmanager
def errors_under(section: str) -> Iterator[None]:
    """Give a suite's or an import's complaint the full name of its key."""
    try:
        yield
    except SettingError as error:
        raise ConfigError(f"{section}.{error.key}", error.problem) from None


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


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return yaml.load(file, _TextLoader) or {}
    except FileNotFoundError:
        advice = "no such file. `kernelsweep init` writes one, and --configfile names another."
        raise ConfigError(str(path), advice) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        first = error.context_mark.line if error.context_mark else line - 1
        quoting = re.search(rb"[*\\[{]", b"".join(path.read_bytes().splitlines()[first:][:1]))
        hint = " Put single quotes around a text with *, \\, [ or {." if quoting else ""
        raise ConfigError(f"{path}, line {line}", f"{error.problem}.{hint}") from None
    except (OSError, yaml.YAMLError) as error:
        raise ConfigError(str(path), " ".join(str(error).split())) from None


def as_typed(value: Any) -> Any:
    """A configuration that Snakemake has read already, with its values turned back into text."""
    if isinstance(value, Mapping):
        return {as_typed(key): as_typed(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_typed, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def read_override(assignment: str) -> tuple[str, Any]:
    """One KEY=VALUE of --config."""
    key, _, text = assignment.partition("=")
    with contextlib.suppress(yaml.YAMLError):
        return key, yaml.load(text, _TextLoader) or ""
    return key, text


def _merged(base: Any, update: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(update, Mapping)):
        return update
    return {**base, **{key: _merged(base.get(key), value) for key, value in update.items()}}


def _keys_at(kind: Any, location: Sequence[str | int]) -> list[str]:
    for part in location:
        is_section = isinstance(kind, type) and issubclass(kind, Section)
        kind = kind.model_fields[part].annotation if is_section else typing.get_args(kind)[-1]
    return [field.alias or name for name, field in kind.model_fields.items()]


def _explained(error: ErrorDetails, schema: type[Section], above: tuple[str, ...]) -> ConfigError:
    location = error["loc"]
    key = ".".join(part for part in (*above, *location) if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        return ConfigError(
            key, f"unknown key. {nearest(str(location[-1]), _keys_at(schema, location[:-1]))}"
        )
    if error["type"] == "missing":
        return ConfigError(key, "this key is required.")
    if error["type"] in ("model_type", "dict_type"):
        problem = "It should hold `key: value` lines."
    elif error["type"] == "string_type" and isinstance(error["input"], dict):
        problem = "Put quotes around a text that starts with { or holds ': '."
    elif error["type"] == "string_type" and isinstance(error["input"], list):
        problem = "It takes one value. Lists of values go under `matrix`."
    else:
        problem = error["msg"].removeprefix("Value error, ").rstrip(".") + "."
    return ConfigError(
        key or "the configuration", f"{error['input']!r:.80} is not valid. {problem}"
    )


def _validated(schema: type[_S], content: Any, *above: str) -> _S:
    try:
        return schema.model_validate(content)
    except ValidationError as errors:
        # A misspelt key is both unknown and missing, and the first says more.
        first = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise _explained(first, schema, above) from None


def _benchmark(name: str, content: Any) -> BenchmarkSettings:
    """The suite decides which other keys there are."""
    schema = BenchmarkSettings
    if isinstance(content, dict):
        typed = next(
            (str(value) for key, value in content.items() if str(key).lower() == "suite"), None
        )
        if typed is None:
            raise ConfigError(
                f"benchmarks.{name}.suite",
                f"this key is required. Valid: {', '.join(installed_suites())}.",
            )
        if typed.lower() not in installed_suites():
            raise ConfigError(
                f"benchmarks.{name}.suite",
                f"{typed!r} is not valid. {nearest(typed, installed_suites())}",
            )
        schema = installed_suites()[typed.lower()].load().schema
    return _validated(schema, content, "benchmarks", name)


def command_for(files: Sequence[Path], profiles: Sequence[str], uses_conda: bool = False) -> str:
    """The command that runs a campaign, as the manual would give it."""
    in_checkout = (Path(__file__).parents[4] / "Snakefile").exists()
    words = ["snakemake"] if in_checkout else ["kernelsweep", "run"]
    words += [word for name in profiles for word in ("--profile", name)] or ["--cores", "8"]
    words += ["--sdm", "conda"] * uses_conda
    return shlex.join([*words, *(["--configfile", *map(str, files)] if files else [])])


def load_for_module(
    given: Mapping[str, object], overrides: Mapping[str, object], results: Path
) -> Configuration:
    """A host's --config is meant for all its modules, so each takes only its own benchmarks' names."""
    configuration = load_configuration([] if given else [DEFAULT_CONFIG], as_typed(given), results)
    asked = str(overrides.get("remeasure", "")).split(",")
    own = [name for name in asked if name in (*configuration.benchmarks, "all")]
    return replace(configuration, remeasure=own or configuration.remeasure)


def load_configuration(
    paths: Sequence[Path], overrides: Mapping[str, object], results: Path = RESULTS
) -> Configuration:
    content: Any = {}
    for path in paths:
        content = _merged(content, read_yaml(path))
    top = _validated(TopLevel, _merged(content, overrides) if overrides else content)
    benchmarks = {name: _benchmark(name, section) for name, section in top.benchmarks.items()}
    for name, settings in benchmarks.items():
        if unknown := [
            platform for platform in settings.platforms if platform not in top.platforms
        ]:
            advice = (
                nearest(unknown[0], top.platforms)
                if top.platforms
                else "Describe it under the top-level `platforms`."
            )
            raise ConfigError(
                f"benchmarks.{name}.platforms", f"there is no platform {unknown[0]!r}. {advice}"
            )
        if top.platforms and "platform" in settings.matrix:
            raise ConfigError(
                f"benchmarks.{name}.matrix.platform",
                "list platforms under the benchmark's `platforms`.",
            )
    imports = []
    for name, section in top.imports.items():
        if name in benchmarks:
            raise ConfigError(f"imports.{name}", "a benchmark has this name already.")
        with errors_under(f"imports.{name}"):
            imports.append(resolve(name, section, results))
    workspace = Workspace(results, paths)
    return Configuration(
        benchmarks, imports, top.platforms, top.remeasure, top.reprobe, workspace, top.title
    )
