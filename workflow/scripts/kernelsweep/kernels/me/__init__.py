"""Tree-level matrix elements, generated from a process string.

physics/ says what to compute, as formulas on the symbolic numbers of algebra.py. codegen/ turns
those into a schedule of calls, and emits it for a CPU or a GPU.
"""
