"""Threaded workloads with per-thread timestamps."""
