"""The suite `me`: axes, metrics and samplers for the matrix elements of kernels/me."""
