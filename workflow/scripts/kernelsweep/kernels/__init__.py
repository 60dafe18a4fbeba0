"""The built-in kernels, as libraries. They know nothing of campaigns, rounds or YAML."""
