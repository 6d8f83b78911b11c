"""Where datasets and stores live: a folder, or a prefix on S3-compatible storage."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from ccdist.exceptions import CcdistError, InputError

CREDENTIALS = "|".join(
    [
        r"^\w+:/+[^/]*@(?!\d+$)",  # s3://key@bucket, but not s3://bucket@COMMIT
        r"^\w+:/+[^/]*:.*@",  # a secret may hold slashes
        r"^\w+:/.*\?",  # a signed URL
        r"^[^/]+:[^/]+@[^/]+:\d+$",  # user:password@host:port
    ]
)


def is_remote(location: str) -> bool:
    return location.startswith("s3://")


def refuse_credentials(name: str, value: object) -> None:
    """The message leaves the value out, since it may be logged."""
    for each in value if isinstance(value, list | tuple) else [value]:
        if isinstance(each, str | os.PathLike) and re.search(CREDENTIALS, os.fspath(each)):
            raise InputError(
                f"{name} must not hold credentials or a query. Give S3 keys in AWS_ACCESS_KEY_ID "
                "and AWS_SECRET_ACCESS_KEY, and Dask's certificates in its TLS settings."
            )


def absolute(location: str | os.PathLike[str], base: Path = Path()) -> str:
    """A location that means the same on every worker. Relative paths start from `base`."""
    text = os.fspath(location)
    refuse_credentials("A location", text)
    scheme, is_url, _ = text.partition("://")
    if not is_url:
        return str((base / Path(text).expanduser()).resolve())
    if not is_remote(text):
        raise InputError(f"{text}: {scheme}:// is not supported. Use a folder or s3://.")
    return text.rstrip("/")


@lru_cache(maxsize=16)
def connect(location: str) -> LocalStore | S3Store:
    """The objects under a location. S3 takes its endpoint and keys from the environment."""
    if is_remote(location):
        return S3Store.from_url(location)
    return LocalStore(location, automatic_cleanup=True)


@contextmanager
def storage_errors() -> Iterator[None]:
    """Put a full disk, a refusal or an outage into one line."""
    try:
        yield
    except (BaseError, OSError) as error:
        # obstore follows its message with a dump of the whole request.
        cause = " ".join(str(error).partition("Debug source")[0].split()) or type(error).__name__
        raise CcdistError(
            f"Storage failed: {cause[:500].rstrip('.')}. Nothing published is lost, and finished "
            "work is kept: mend the cause and run again."
        ) from error
