"""The suite `evgen`: axes, metrics and samplers for the event generator of kernels/evgen."""
