"""The suite `sort`: axes, metrics and samplers for the sorts of kernels/sort."""
