"""A build: as a suite describes it, as the planner fixes it, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from kernelsweep.model.machine import Target

# Keyword arguments for a builder, a sampler or a launcher, whose signature gives their types.
# They hold only what JSON can, and everything between passes them on unread.
Options = Mapping[str, object]
# What a builder tells the code that loads its build. BuildFacts has those that the tables show.
Facts = Mapping[str, Any]
AUTO = "auto"  # an option that is left to trials on the GPU


@dataclass(frozen=True)
class Build:
    builder: str  # the name of a module: a Builder, or with no backend a FolderBuilder
    backend: str | None
    options: Options = field(default_factory=dict)
    is_observed: bool = False  # it runs the user's tools, and its facts have `observed`
    content: str | None = None  # a digest for the key in place of the options, if they hold paths


@dataclass(frozen=True)
class PlannedBuild:
    builder: str
    options: Options
    target: Target | None
    processor_key: str | None  # for a user's compiler, which may be given -march=native


@dataclass(frozen=True)
class Artefact:
    files: Mapping[str, bytes]  # the object file or cubin, its listing, and any tables it reads
    facts: Facts = field(default_factory=dict)

    def with_facts(self, **more: object) -> Self:
        return replace(self, facts={**self.facts, **more})


@dataclass(frozen=True)
class Function:
    """Of a user's program, from its machine code."""

    code: str  # a digest that leaves out addresses
    size_bytes: int
    instructions: int
    vector: int
    fma: int
    on_stack: int  # instructions that use the stack, as spills do


@dataclass(frozen=True)
class BuildFacts:
    key: str | None = None
    skipped: str | None = None  # why the builder declined
    commit: str | None = None
    compiler: str | None = None  # the user's, with its version
    code_sha256: str | None = None
    compile_s: float | None = None
    instructions: int | None = None
    vector128: int | None = None
    vector256: int | None = None
    vector512: int | None = None
    fma: int | None = None
    registers: int | None = None
    spill_store_bytes: int | None = None
    spill_load_bytes: int | None = None
    shared_bytes: int | None = None
    flops_per_event: int | None = None
    bytes_per_event: int | None = None
    functions: dict[str, Function] = field(default_factory=dict)  # that differ within its group
    shape: str | None = None  # of a GPU's launches
    shapes_tried: str | None = None  # each with its time over the chosen one's
