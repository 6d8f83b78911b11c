from pathlib import Path

import pytest

from ccdist.exceptions import InputError
from ccdist.flows.parameters import refuse_credentials


@pytest.mark.parametrize(
    "value",
    [
        "s3://key:hush@bucket/x",
        "s3://hush@bucket/x",
        "s3://key:hush/with+slash@bucket/x",
        "s3://key:hush@bucket/x@12",
        "s3://bucket/x?X-Amz-Signature=hush",
        "tls://me:hush@scheduler:8786",
        "me:hush@scheduler:8786",
        Path("s3://key:hush@bucket/x"),
        ["s3://key:hush@bucket/x"],
    ],
    ids=str,
)
def test_refuse_credentials__names_the_setting_only(value):
    with pytest.raises(InputError, match=r"^store must not hold credentials") as caught:
        refuse_credentials({"settings": {"store": value}})
    assert "hush" not in str(caught.value)


def test_refuse_credentials__lets_lookalikes_pass():
    harmless = [
        "s3://bucket@12",
        "s3://bucket/me@lab/02:00.ccdist@12",
        "/home/me@lab/02:00/which?.ccdist",
        "night-02:00.ccdist@12",
        "tls://scheduler:8786",
        "tcp://[::1]:8786",
        "grey_edge:order=1,p=6",
    ]
    assert refuse_credentials({"source": harmless}) is None
