"""The stages: plan what is missing, run it on a Dask client, commit."""
