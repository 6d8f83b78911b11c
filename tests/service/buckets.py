"""An S3 server on loopback, behind a line that a test can cut."""

import socket
import threading
from contextlib import suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.service.processes import until


def open_bucket(environment):
    """The bucket `ccdist`, once the server at the environment's endpoint can store objects."""
    bucket = boto3.resource(
        "s3",
        endpoint_url=environment["AWS_ENDPOINT_URL"],
        aws_access_key_id=environment["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=environment["AWS_SECRET_ACCESS_KEY"],
        region_name="us-east-1",
        verify=environment.get("SSL_CERT_FILE"),
        config=Config(
            proxies={}, retries={"max_attempts": 0}, request_checksum_calculation="when_required"
        ),
    ).Bucket("ccdist")

    def is_ready():
        with suppress(BotoCoreError, ClientError):
            bucket.create()
        with suppress(BotoCoreError, ClientError):
            return bucket.put_object(Key="ready", Body=b"ready")
        return False

    until(is_ready, "the S3 server", pause=0.2)
    return bucket


def upload(folder, bucket, prefix, names=None):
    for path in map(folder.joinpath, names) if names else folder.iterdir():
        bucket.put_object(Key=f"{prefix}/{path.name}", Body=path.read_bytes())


def download(bucket, prefix, folder):
    for each in bucket.objects.filter(Prefix=f"{prefix}/"):
        path = folder / each.key
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(each.get()["Body"].read())
    return folder / prefix


class Line:
    """Relays a loopback port to another. While it is cut, every connection is dropped."""

    def __init__(self, target):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._target, self.port = target, self._listener.getsockname()[1]
        self.is_cut, self.dropped = False, 0
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", self._target))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink):
        with source, suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and not self.is_cut:
                sink.sendall(data)
        self.dropped += self.is_cut
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
