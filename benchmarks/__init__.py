"""Timings beside peers. Run with `python -m benchmarks`."""
