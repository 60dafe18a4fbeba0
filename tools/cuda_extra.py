"""Print the extra whose CuPy this machine's NVIDIA driver can run, or nothing."""

import re
import subprocess

OLDEST_FOR_CUDA13 = 7.5  # compute capability: CUDA 13 dropped Volta and everything before it


def nvidia_smi(*options: str) -> str:
    try:
        return subprocess.run(["nvidia-smi", *options], capture_output=True, text=True).stdout
    except OSError:
        return ""


def cuda_extra() -> str:
    driver = re.search(r"CUDA[A-Z ]* Version: *(\d+)", nvidia_smi())
    if not driver or int(driver[1]) < 12:
        return ""
    listed = nvidia_smi("--query-gpu=compute_cap", "--format=csv,noheader")
    capabilities = map(float, re.findall(r"^\d+\.\d+$", listed, re.MULTILINE))
    recent = int(driver[1]) >= 13 and all(c >= OLDEST_FOR_CUDA13 for c in capabilities)
    return "cuda13" if recent else "cuda12"


if __name__ == "__main__":
    print(cuda_extra())
