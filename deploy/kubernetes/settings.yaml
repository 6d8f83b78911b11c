apiVersion: v1
kind: ConfigMap
metadata:
  name: ccdist-tls
data:
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /tls/ca.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /tls/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY: /tls/dask.key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /tls/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY: /tls/dask.key
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /tls/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY: /tls/dask.key
---
# Estimators of your own go here too, as my_module.py.
apiVersion: v1
kind: ConfigMap
metadata:
  name: ccdist-study
data:
  study.toml: |
    dataset = "s3://ccdist/frames"
    store = "s3://ccdist/frames.ccdist"
    # This file is a link into a folder whose name differs from pod to pod.
    code_directory = "/study"
    estimators = ["grey_world", "white_patch", "shades_of_grey", "grey_edge"]
