"""Summaries, correlations, ranks and tests: xarray in, xarray out."""
