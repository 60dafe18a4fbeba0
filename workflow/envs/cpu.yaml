# What builds and timed jobs run in under --sdm conda.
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
