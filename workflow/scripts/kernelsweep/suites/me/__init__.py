"""Tree-level matrix elements, generated from a process string.

process -> recursion -> calls of routines -> schedule -> emit_cpu or emit_cuda
"""
