"""What a probe finds out about a machine, and what is compiled for it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: str  # sm_NN
    memory_bytes: int
    driver: str
    bus_id: str


@dataclass(frozen=True)
class Hardware:
    architecture: str
    cpu: str
    cpu_family: str  # LLVM's name for it
    cpu_features: str  # LLVM's "+a,-b"
    cpus: int  # logical CPUs of the whole machine
    usable_cpus: int  # those that a job may use
    memory_bytes: int
    gpu: Gpu | None
    granted_gpus: int  # by Slurm, whoever made them


@dataclass(frozen=True, eq=False)  # hashed by identity: cells share theirs, which can be long
class ToolQuery:
    """Asks the probe to hash the programs, headers and libraries that a user's command names."""

    setup: str
    variables: dict[str, str]
    words: list[str]  # of the command and its build files
    is_build: bool
    includes: list[str] = field(default_factory=list)  # headers that the sources include
    entered: list[str] = field(default_factory=list)  # folders that the command changes into
    folder: str | None = None  # where it runs, if that is the user's own folder


@dataclass(frozen=True)
class Machine:
    hardware: Hardware
    versions: dict[str, str]
    cuda_versions: dict[str, str]  # empty without a GPU, CuPy or NVRTC
    tools: dict[str, dict[str, str]]  # for each query's digest, the hash of each program


@dataclass(frozen=True)
class Target:
    """A backend on given hardware."""

    backend: str
    processor: str  # LLVM's CPU name, or NVRTC's sm_NN
    features: str = ""  # LLVM's "+a,-b", on top of the processor's own
    vector_bits: int = 0  # 0 for scalar code

    @property
    def has_avx512(self) -> bool:
        return self.processor == "x86-64-v4" or "+avx512vl" in self.features

    def lanes(self, element_bits: int) -> int:
        return max(1, self.vector_bits // element_bits)
