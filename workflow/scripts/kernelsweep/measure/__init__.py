"""Builds, shuffled rounds, and the process that takes a sample."""
