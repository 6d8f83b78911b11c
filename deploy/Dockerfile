# One image for the service, the Dask scheduler and workers, and the Prefect server.
# Build it from the repository's root: docker build -f deploy/Dockerfile -t ccdist:0.1.0 .
FROM python:3.12-slim

ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS=false \
    NUMBA_CACHE_DIR=/home/ccdist/.cache/numba \
    NUMBA_NUM_THREADS=1 \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1 \
    PYTHONUNBUFFERED=1

WORKDIR /source
COPY pyproject.toml constraints.txt LICENSE README.md ./
COPY ccdist ccdist
COPY flows flows
# pip compiles what it installs; the base image comes without the standard library's bytecode.
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && python -m compileall -q -x '/(site-packages|test)/' /usr/local/lib/python3.12 \
    && useradd --create-home --uid 10001 ccdist \
    && install --directory --owner ccdist /home/ccdist/.prefect

USER 10001
WORKDIR /home/ccdist
# Numba keys its cache by processor model. On another model than the builder's, a container
# compiles once more, which is why the cache belongs to the user.
RUN ccdist demo --out demo --workers 1 \
    && ccdist run demo/scenes.ccdist -e all -e auto --workers 1 \
    && rm -r demo

CMD ["ccdist", "--help"]
