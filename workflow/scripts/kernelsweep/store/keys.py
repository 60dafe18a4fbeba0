"""The half of a result's key that says what ran it."""

from kernelsweep.files import digest
from kernelsweep.model.machine import Hardware, Machine


def processor_key(hardware: Hardware) -> str:
    """A digest of all that -march=native or -arch=native can see."""
    return digest(
        hardware.architecture,
        hardware.cpu,
        hardware.cpu_features,
        hardware.gpu and hardware.gpu.architecture,
    )


def machine_key(machine: Machine, uses_gpu: bool, is_users_program: bool) -> str:
    """A digest of the machine. It leaves out memory size, which differs a little between boots."""
    hardware, gpu = machine.hardware, machine.hardware.gpu
    cpu = (hardware.architecture, hardware.cpu, hardware.cpu_features, hardware.cpus)
    cuda = gpu and (gpu.name, gpu.architecture, gpu.driver, machine.cuda_versions)
    # Our own libraries' versions cannot change the time of a user's program.
    return digest(cpu, None if is_users_program else machine.versions, cuda if uses_gpu else None)
