"""What a probe finds out about a machine, and what is compiled for it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: str  # sm_NN
    memory_bytes: int
    driver: str
    bus_id: str
    shared_bytes: int = 0  # that one block may ask for; 0 in results that did not record it


@dataclass(frozen=True)
class Hardware:
    architecture: str
    cpu: str
    cpu_family: str  # LLVM's name for it
    cpu_features: str  # LLVM's "+a,-b"
    cpus: int  # logical CPUs of the whole machine
    usable_cpus: int  # those that a job gets on this node
    memory_bytes: int
    gpu: Gpu | None
    granted_gpus: int  # by Slurm, whoever made them


@dataclass(frozen=True)
class Room:
    """The most that a job may ask for."""

    nodes: int
    cpus: int  # on each


@dataclass(frozen=True)
class Machine:
    hardware: Hardware
    versions: dict[str, str]
    cuda_versions: dict[str, str]  # empty without a GPU, CuPy or NVRTC
    search_paths: str = ""  # a digest of PATH and its like
    room: Room | None = None  # on a cluster, or within an allocation
    # From a probe job: whether the inputs of stored attempts are unchanged there, by their digests.
    unchanged: dict[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    """A backend on given hardware."""

    backend: str
    processor: str  # LLVM's CPU name, or NVRTC's sm_NN
    features: str = ""  # LLVM's "+a,-b", on top of the processor's own
    vector_bits: int = 0  # 0 for scalar code
    shared_bytes: int = 0  # that a GPU's block may ask for

    @property
    def has_avx512(self) -> bool:
        return self.processor == "x86-64-v4" or "+avx512vl" in self.features

    def lanes(self, element_bits: int) -> int:
        return max(1, self.vector_bits // element_bits)
