"""Timings beside other tools. Run ``python -m benchmarks [SUBJECT ...]``."""
