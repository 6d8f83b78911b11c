"""The write-once Zarr store. It knows no estimator."""
