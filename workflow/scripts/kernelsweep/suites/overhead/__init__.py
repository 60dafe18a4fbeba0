"""The suite `overhead`: axes, metrics and samplers for the parallel workloads of kernels/overhead."""
