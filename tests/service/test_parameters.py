"""In a process of its own, since importing Prefect takes over the root logger."""

import sys

CHECK = """
import sys
from pathlib import Path
from ccdist.exceptions import InputError
from ccdist.flows.parameters import refuse_credentials
for value in [*sys.argv[1:], Path(sys.argv[1]), [sys.argv[1]]]:
    try:
        refuse_credentials({"settings": {"store": value}})
        print(value)
    except InputError as error:
        print(error)
"""
SECRET = [
    "s3://key:hush@bucket/x",
    "s3://hush@bucket/x",
    "s3://key:hush/with+slash@bucket/x",
    "s3://key:hush@bucket/x@12",
    "s3://bucket/x?X-Amz-Signature=hush",
    "tls://me:hush@scheduler:8786",
    "me:hush@scheduler:8786",
]
HARMLESS = [
    "s3://bucket@12",
    "s3://bucket/me@lab/02:00.ccdist@12",
    "/home/me@lab/02:00/which?.ccdist",
    "night-02:00.ccdist@12",
    "tls://scheduler:8786",
    "tcp://[::1]:8786",
    "grey_edge:order=1,p=6",
]


def test_refuse_credentials__tells_secrets_from_lookalikes(bench):
    output = bench.start(sys.executable, "-c", CHECK, *SECRET, *HARMLESS).finish()
    passed = [line for line in output.splitlines() if not line.startswith("store must not hold")]

    assert passed == HARMLESS
    assert "hush" not in output
