"""Timings of ccdist beside its peers; run them with `python -m benchmarks`."""
