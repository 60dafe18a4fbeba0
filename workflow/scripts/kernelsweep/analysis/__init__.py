"""Verdicts, phase breakdowns and the tables."""
