from pathlib import Path

import pytest

from ccdist import InputError
from ccdist.locations import absolute, refuse_credentials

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


@pytest.mark.parametrize("location", [*SECRET, Path(SECRET[0])])
def test_absolute__refuses_credentials_without_showing_them(location):
    with pytest.raises(InputError, match="must not hold credentials") as error:
        absolute(location)
    assert "hush" not in str(error.value)


def test_refuse_credentials__tells_secrets_from_lookalikes():
    refuse_credentials("inputs", HARMLESS)
    with pytest.raises(InputError, match=r"^inputs must not"):
        refuse_credentials("inputs", [*HARMLESS, SECRET[0]])
