"""Sorting networks on SIMD and CUDA, beside numpy.sort and cupy.sort."""
