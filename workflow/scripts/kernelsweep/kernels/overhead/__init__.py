"""Threaded workloads with a probe around each parallel region, and an empty CUDA kernel."""
