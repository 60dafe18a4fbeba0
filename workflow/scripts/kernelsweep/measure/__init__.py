"""Shuffled rounds, the sample process and the store of raw results."""
