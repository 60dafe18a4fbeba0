"""Benchmark campaigns for SIMD and CUDA kernels."""
