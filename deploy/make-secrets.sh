#!/bin/sh
# Write random passwords to FOLDER/.env, and a private CA and certificates to FOLDER/secrets.
# Usage: make-secrets.sh [FOLDER [HOST]...]. Each HOST is a name or IP address for clients.
set -eu

folder=${1:-$(dirname "$0")}
[ $# -eq 0 ] || shift
names="DNS:localhost,IP:127.0.0.1"
for host in "$@"; do
    case $host in
    *:*) kind=IP ;;
    *[!0-9.]*) kind=DNS ;;
    *) kind=IP ;;
    esac
    names="$names,$kind:$host"
done

mkdir -p "$folder"
cd "$folder"
if [ -e .env ] || [ -e secrets ]; then
    echo "$folder already has .env or secrets. Move both away to make new ones." >&2
    exit 1
fi
umask 077
mkdir secrets

cat >.env <<END
POSTGRES_PASSWORD=$(openssl rand -hex 24)
PREFECT_LOGIN=admin:$(openssl rand -hex 24)
S3_ACCESS_KEY=$(openssl rand -hex 10)
S3_SECRET_KEY=$(openssl rand -hex 24)
S3_SIGNING_KEY=$(openssl rand -hex 24)
END

cd secrets
# Its own configuration keeps OpenSSL from adding the system's default extensions.
printf '[req]\ndistinguished_name=name\n[name]\n' >openssl.cnf

certify() {
    name=$1
    shift
    openssl ecparam -name prime256v1 -genkey -noout | openssl pkey -out "$name.key"
    openssl req -config openssl.cnf -new -x509 -days 825 -subj "/CN=ccdist $name" \
        -key "$name.key" -out "$name.pem" -addext subjectKeyIdentifier=hash "$@"
}

issue() {
    certify "$1" -CA ca.pem -CAkey ca.key \
        -addext authorityKeyIdentifier=keyid \
        -addext basicConstraints=critical,CA:false \
        -addext "extendedKeyUsage=$2" \
        -addext "subjectAltName=DNS:$1,$names"
    # The folder keeps other users out. Containers see single files, under ids of their own.
    chmod 644 "$1.key" "$1.pem"
}

certify ca -addext basicConstraints=critical,CA:true -addext keyUsage=critical,keyCertSign
chmod 644 ca.pem
# Only Dask's certificate identifies a client, so neither of the others can join the cluster.
issue dask serverAuth,clientAuth
issue prefect serverAuth
issue objects serverAuth
rm openssl.cnf
echo "Wrote $folder/.env and $folder/secrets."
