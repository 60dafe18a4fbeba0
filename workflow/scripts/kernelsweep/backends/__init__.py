"""CPU instruction sets and CUDA: probe, compile, load."""
