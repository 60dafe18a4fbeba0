"""The half of a result's key that says what ran it."""

from collections.abc import Iterable

from kernelsweep.backends.probe import Machine
from kernelsweep.files import digest


def processor_key(machine: Machine) -> tuple[str, ...]:
    return machine.hardware.architecture, machine.hardware.cpu, machine.hardware.cpu_features


def machine_key(machine: Machine, uses_gpu: bool, tools: Iterable[str]) -> str:
    """Leaves out memory size, which differs a little between boots and between like nodes."""
    gpu = machine.hardware.gpu
    cuda = gpu and (gpu.name, gpu.architecture, gpu.driver, machine.cuda_versions)
    fingerprints = sorted({digest(machine.tools[query]) for query in tools})
    # Our own libraries' versions cannot change the time of a user's program.
    software = fingerprints or machine.versions
    return digest(
        processor_key(machine), machine.hardware.cpus, software, cuda if uses_gpu else None
    )
