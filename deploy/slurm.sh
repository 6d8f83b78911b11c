#!/bin/bash
# One run on a SLURM allocation: sbatch deploy/slurm.sh study.toml [OPTION]...
# Submit it with ccdist's environment active. The dataset, the store and the working directory
# must be on a file system that all nodes share, or on S3.
#SBATCH --job-name=ccdist
#SBATCH --ntasks=32
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
set -euo pipefail

# Whoever can reach a Dask cluster can run code on it, so each job has a certificate of its own.
private=$(mktemp -d "$PWD/.ccdist-job.XXXXXX")
stop() {
    jobs -p | xargs -r kill 2>/dev/null || true
    wait
    rm -r "$private"
}
trap stop EXIT
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30 \
    -subj /CN=ccdist -keyout "$private/key.pem" -out "$private/cert.pem"
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE=$private/cert.pem
for role in SCHEDULER WORKER CLIENT; do
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$private/cert.pem"
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$private/key.pem"
done
export DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=1

address=tls://$SLURMD_NODENAME:$((20000 + SLURM_JOB_ID % 10000))
dask scheduler --host="$address" --no-dashboard --dashboard-address=127.0.0.1:0 &
srun dask worker "$address" --nthreads=1 --memory-limit="${SLURM_MEM_PER_CPU:-2048}MiB" \
    --no-dashboard --dashboard-address=127.0.0.1:0 --death-timeout=120 &

ccdist run "$@" --scheduler="$address"
