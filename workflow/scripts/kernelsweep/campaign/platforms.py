"""The `platforms` of a configuration: the kinds of node that a Slurm cluster offers."""

from typing import Annotated

from pydantic import Field

from kernelsweep.suites.settings import Script, Section

_Name = Annotated[str, Field(pattern=r"^[\w.,@-]+$")]


class Platform(Section):
    partition: _Name | None = None
    account: _Name | None = None
    qos: _Name | None = None
    constraint: Annotated[str, Field(pattern=r"^[\w.,&|*\[\]()-]+$")] | None = None
    gpus: Annotated[str, Field(pattern=r"^([\w.]+:)?\d+$")] | None = None  # as in --gres=gpu:a100:1
    setup: Script = ""
    exclusive: bool = True

    @property
    def offers_gpus(self) -> bool:
        return self.gpus not in (None, "0")
