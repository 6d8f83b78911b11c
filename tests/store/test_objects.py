import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ccdist import CcdistError
from ccdist.locations import connect
from ccdist.store import objects
from ccdist.store.objects import Store


@pytest.fixture
def answers(monkeypatch):
    """The statuses that a loopback bucket, in which nothing can be read, gives to writes."""
    statuses = []

    class Bucket(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(statuses.pop(0))

        def do_GET(self):
            self.answer(404)

        def answer(self, status):
            self.send_response(status)
            self.send_header("ETag", '"1"')
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(objects, "CLAIM_WAITS", (0, 0, 0))
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        connect.cache_clear()
        yield statuses
        server.shutdown()
    connect.cache_clear()


def test_claim__the_first_content_stays(tmp_path):
    store = Store(str(tmp_path))
    assert [store.claim("file", text) for text in (b"a", b"b", b"a")] == [True, False, True]
    assert store.read("file") == b"a"


def test_claim__a_conflict_that_wrote_nothing_is_no_lost_race(answers):
    store = Store("s3://bucket/store")
    answers += [409, 409, 200]
    assert store.claim("file", b"a")
    assert not answers

    answers += [409] * 3
    with pytest.raises(CcdistError, match="keeps refusing"):
        store.claim("file", b"a")
