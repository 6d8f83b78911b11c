# ccdist as a service on one machine. docs/deployment.md has the steps.
name: ccdist

x-ccdist: &ccdist
  image: ccdist:0.1.0
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-dask-tls: &dask-tls
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /run/secrets/ca.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /run/secrets/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY: /run/secrets/dask.key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /run/secrets/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY: /run/secrets/dask.key
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /run/secrets/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY: /run/secrets/dask.key

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run make-secrets.sh}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run make-secrets.sh}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_ENDPOINT_URL: https://objects:8333
  AWS_REGION: us-east-1
  SSL_CERT_FILE: /run/secrets/ca.pem

services:
  service:
    <<: *ccdist
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    pull_policy: build
    command:
      - ccdist
      - serve
      - /study/study.toml
      - --cron=${CRON:-0 2 * * *}
      - --scheduler=tls://scheduler:8786
      - --keep=30
    environment:
      <<: [*dask-tls, *s3-client]
      PREFECT_API_URL: https://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_LOGIN:?run make-secrets.sh}
      PREFECT_API_SSL_CERT_FILE: /run/secrets/ca.pem
    secrets: [ca.pem, dask.pem, dask.key]
    volumes: [./study:/study:ro]
    depends_on:
      prefect: {condition: service_healthy}
      objects: {condition: service_started}
      scheduler: {condition: service_started}

  scheduler:
    <<: *ccdist
    # Dask's HTTP pages have neither TLS nor a login, so they stay inside the container.
    command:
      - dask
      - scheduler
      - --host=tls://scheduler:8786
      - --dashboard-address=127.0.0.1:8787
    environment:
      <<: *dask-tls
      DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES: "1"
    secrets: [ca.pem, dask.pem, dask.key]

  worker:
    <<: *ccdist
    command:
      - dask
      - worker
      - tls://scheduler:8786
      - --nthreads=1
      - --memory-limit=${WORKER_MEMORY:-2GiB}
      - --no-dashboard
      - --dashboard-address=127.0.0.1:0
    environment:
      <<: [*dask-tls, *s3-client]
      # Reusing freed image buffers saves a page fault on every 4 KB of every image.
      DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON__MALLOC_TRIM_THRESHOLD_: "268435456"
      MALLOC_MMAP_THRESHOLD_: "33554432"
    secrets: [ca.pem, dask.pem, dask.key]
    volumes: [./study:/study:ro]
    deploy:
      replicas: ${WORKERS:-2}
    depends_on: [scheduler]

  prefect:
    <<: *ccdist
    # `prefect server start` runs this same application, but has no option for TLS.
    command:
      - uvicorn
      - --factory
      - prefect.server.api.server:create_app
      - --host=0.0.0.0
      - --port=4200
      - --ssl-certfile=/run/secrets/prefect.pem
      - --ssl-keyfile=/run/secrets/prefect.key
      - --no-access-log
    environment:
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_LOGIN:?run make-secrets.sh}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: https://localhost:4200
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?run make-secrets.sh}@/prefect?host=/var/run/postgresql
      # Held in memory, a run's lease would not outlive a restart of the server.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/ccdist/.prefect/ui
    secrets: [ca.pem, prefect.pem, prefect.key]
    volumes:
      - prefect:/home/ccdist/.prefect
      - database-socket:/var/run/postgresql
    ports: ["${PUBLISH_ON:-127.0.0.1}:4200:4200"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import ssl, urllib.request as web;
          web.urlopen('https://localhost:4200/api/health',
          context=ssl.create_default_context(cafile='/run/secrets/ca.pem'))
      interval: 10s
      start_period: 2m
    depends_on:
      database: {condition: service_healthy}

  database:
    image: postgres:17
    restart: unless-stopped
    network_mode: none  # Prefect reaches it through the socket
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-secrets.sh}
      POSTGRES_INITDB_ARGS: --auth=scram-sha-256
    volumes:
      - database:/var/lib/postgresql/data
      - database-socket:/var/run/postgresql
    healthcheck:
      # While the image sets the database up, it listens on the socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]
      interval: 5s

  objects:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway checks keys, so the rest of SeaweedFS stays inside the container.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -volume.minFreeSpace=100MiB
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
      - -s3.cert.file=/run/secrets/objects.pem
      - -s3.key.file=/run/secrets/objects.key
    environment:
      <<: *s3-keys
      WEED_JWT_FILER_SIGNING_KEY: ${S3_SIGNING_KEY:?run make-secrets.sh}
    secrets: [objects.pem, objects.key]
    volumes: [objects:/data]
    ports: ["${PUBLISH_ON:-127.0.0.1}:8333:8333"]

volumes:
  database:
  database-socket:
  objects:
  prefect:

secrets:
  ca.pem: {file: secrets/ca.pem}
  dask.pem: {file: secrets/dask.pem}
  dask.key: {file: secrets/dask.key}
  objects.pem: {file: secrets/objects.pem}
  objects.key: {file: secrets/objects.key}
  prefect.pem: {file: secrets/prefect.pem}
  prefect.key: {file: secrets/prefect.key}
