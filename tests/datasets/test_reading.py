import io
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import pytest

from ccdist.datasets.catalogue import Chart
from ccdist.datasets.pictures import load_picture
from ccdist.datasets.reading import read_catalogue
from ccdist.exceptions import InputError
from ccdist.locations import connect
from tests.dataset_files import by_name, flat, write


def test_read_catalogue__takes_only_images_for_images(tmp_path):
    images = ["Z.PNG", "a.png", "face_mask.png", "raw.CR2", "\u65e5/f2.8.tiff"]
    others = [".a.png", ".git/b.png", "x.ccdist/c.npy", "__MACOSX/d.png", "notes.txt", "raw.JPG"]
    masks = ["a_mask.png", "masks/a.png"]
    catalogue = read_catalogue(write(tmp_path, dict.fromkeys(images + others + masks, b"unread")))
    assert [entry.file.path for entry in catalogue.entries] == images
    assert (catalogue.entries[-1].name, catalogue.stray) == ("\u65e5/f2.8", masks)


@pytest.mark.parametrize(
    "unread", ["b.HEIC", "manifest.csv.txt", "lights.xlsx", "cube+_gt (1).txt"]
)
def test_read_catalogue__names_what_it_passes_over(tmp_path, unread):
    files = dict.fromkeys(["a.png", "length.txt", unread], b"")
    (note,) = read_catalogue(write(tmp_path, files)).notes
    assert note.endswith(f"not {unread}.")


def test_read_catalogue__follows_links_but_not_in_circles(tmp_path):
    write(tmp_path, {"far/a.png": flat(), "set/b.png": flat()})
    for name, target in {"near": "../far", "up": "..", "here": ".", "c.png": "gone.png"}.items():
        (tmp_path / "set" / name).symlink_to(target)
    entries = by_name(str(tmp_path / "set"))
    assert list(entries) == ["b", "c", "near/a"]
    with pytest.raises(FileNotFoundError):
        load_picture(str(tmp_path / "set"), entries["c"])


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ([], {}, "has no images"),
        (["PNG.zip.001"], {}, r"Unpack PNG\.zip\.001"),
        (["a.png", "a.tif"], {}, r"a\.png and a\.tif would both be the image 'a'"),
        ([os.fsdecode(b"\xe9.png")], {}, "not UTF-8"),
        (["a.png"], {"layout": "gehler"}, "Did you mean 'gehler-shi'"),
        (["a.png"], {"layout": "mimo"}, "no images in the mimo layout"),
        (["a.png"], {"layout": "manifest"}, "no manifest.csv"),
        (["a.png"], {"truth": "shi"}, "no truth called 'shi'"),
        (["IMG_1.png"], {"layout": "gehler-shi", "truth": "shi"}, "needs a file real_illum"),
    ],
)
def test_read_catalogue__refuses_with_the_cause(tmp_path, files, options, message):
    with pytest.raises(InputError, match=message):
        read_catalogue(write(tmp_path, dict.fromkeys(files, b"")), **options)


def test_read_catalogue__refuses_a_folder_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_catalogue(str(tmp_path / "gone"))
    assert not (tmp_path / "gone").exists()


def test_source_key__follows_the_files_and_not_the_labels(tmp_path):
    entry = by_name(write(tmp_path, {"a.png": flat()}))["a"]
    relabelled = replace(entry, truth=(1, 2, 3), black_level=9, columns={"scene": "x"})
    assert pickle.loads(pickle.dumps(relabelled)).source_key == entry.source_key
    os.utime(tmp_path / "a.png", ns=(1, 1))
    changed = [
        entry,
        by_name(str(tmp_path))["a"],
        replace(entry, exclude=entry.file),
        replace(entry, include=entry.file),
        replace(entry, chart=Chart.box((0, 1), (0, 1))),
    ]
    assert len({other.source_key for other in changed}) == len(changed)


def test_reading__imports_no_heavy_library():
    script = (
        "import sys, ccdist.datasets.reading, ccdist.datasets.pictures, ccdist.datasets.imports;"
        "print(*{'scipy', 'pandas', 'numba', 'h5py', 'rawpy', 'PIL', 'tifffile'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == []


def test_read_catalogue__reads_s3_as_it_does_a_folder(tmp_path, monkeypatch):
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        keys = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "us-east-1"}
        for name, value in (keys | {"ENDPOINT_URL": endpoint, "ALLOW_HTTP": "true"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        client = boto3.client("s3", "us-east-1", endpoint_url=endpoint)
        client.create_bucket(Bucket="data")
        name = "d/caf\u00e9 +1%20#"
        files = {
            f"{name}.png": flat(),
            f"{name}.txt": "1 2 3",
            ".x.png": b"",
            "s.ccdist/a.npy": b"",
        }
        write(tmp_path, files)
        for path in files:
            client.upload_fileobj(io.BytesIO((tmp_path / path).read_bytes()), "data", f"set/{path}")
        client.put_object(Bucket="data", Key="set2/other.png", Body=b"")

        (entry,) = read_catalogue("s3://data/set").entries
        assert (entry.name, entry.truth) == (name, (1, 2, 3))
        assert (load_picture("s3://data/set", entry).pixels == flat()).all()
        client.put_object(Bucket="data", Key=f"set/{name}.png", Body=b"changed")
        assert by_name("s3://data/set")[name].source_key != entry.source_key
        with pytest.raises(InputError, match="NoSuchBucket"):
            read_catalogue("s3://absent/set")
    finally:
        server.stop()
        connect.cache_clear()
