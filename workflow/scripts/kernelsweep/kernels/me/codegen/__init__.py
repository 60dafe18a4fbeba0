"""From the recursion to machine code: calls -> routines -> schedule -> emit_cpu or emit_cuda."""
