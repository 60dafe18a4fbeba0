"""The half of a result's key that says what ran it."""

from kernelsweep.backends.probe import Machine
from kernelsweep.files import digest


def machine_key(machine: Machine, uses_gpu: bool) -> str:
    """Leaves out memory size, which differs a little between boots and between like nodes."""
    hardware = machine.hardware
    cpu = (hardware.architecture, hardware.cpu, hardware.cpu_features, hardware.cpus)
    gpu = hardware.gpu and (hardware.gpu.name, hardware.gpu.architecture, hardware.gpu.driver)
    return digest(cpu, machine.versions, (gpu, machine.cuda_versions) if uses_gpu else None)
