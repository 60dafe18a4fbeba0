"""Readers that turn what a program printed into values."""
