"""A ladder of sorts, one idea per rung, beside numpy.sort and cupy.sort.

CPU: plain.py, fused.py (with passes.py), hybrid.py (with partition.py), and adaptive.py
(with merging.py, counting.py and scans.py).
GPU: bitonic.cu (v0, v1, v2), fused.cu (with tiles.py), hybrid.cu (with buckets.cu and blocks.cu).
"""
