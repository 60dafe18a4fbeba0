"""A machine in words."""

from kernelsweep.model.machine import Machine
from kernelsweep.model.results import MachineSummary
from kernelsweep.wording import format_bytes


def describe(machine: Machine) -> MachineSummary:
    hardware, gpu = machine.hardware, machine.hardware.gpu
    versions = machine.versions | machine.cuda_versions
    return MachineSummary(
        cpu=f"{hardware.cpu} ({hardware.cpu_family}, {hardware.cpus} CPUs)",
        memory=format_bytes(round(hardware.memory_bytes / 2**30) * 2**30),
        gpu=f"{gpu.name} ({gpu.architecture}, driver {gpu.driver})" if gpu else "",
        versions=", ".join(f"{name} {version}" for name, version in versions.items()),
        cpus=hardware.cpus,
    )
