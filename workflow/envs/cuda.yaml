# cpu.yaml with CuPy and NVRTC. It is created only when the probe has found a GPU.
channels:
  - conda-forge
dependencies:
  - python >=3.12,<3.13
  - llvmlite >=0.50,<0.51
  - numba >=0.68,<0.69
  - numpy >=2.4,<2.6
  - nvidia-ml-py >=12.535,<14
  - psutil >=6,<8
  - pydantic >=2.9,<3
  - regex >=2024.11.6
  - cuda-bindings >=12.9,<13
  - cuda-version >=12.9,<13
  - cupy >=14,<15
