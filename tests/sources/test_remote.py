"""Against an S3 server and a web server on loopback."""

import functools
import http.server
import random
import threading
import traceback

import fsspec
import pytest
from msgspec.structs import replace

from bcsurvey.errors import SurveyError
from bcsurvey.sources.corpus import fetch, read_inputs
from bcsurvey.sources.inputs import expand, input_name
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.listing import walk
from bcsurvey.sources.reading import read
from bcsurvey.sources.splitting import split
from support.sources import block, items, modules, outline, parquet_of, shell, tar_of, zip_of


@pytest.fixture(scope="module")
def s3():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        fs = fsspec.filesystem("s3")
        fs.mkdir("inputs")
        yield fs
        fs.clear_instance_cache()
    server.stop()


@pytest.fixture
def web(tmp_path):
    """The address of a server of the current folder. It knows nothing of ranges."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_s3_folders_globs_and_files(s3):
    tree = {"a.bc": shell(1), "sub/b #?.bc": shell(2), "sub/c.tar": tar_of([("d", shell(3))])}
    for name, data in (tree | {"run/copy.bc": shell(4), "sub/": b""}).items():
        s3.call_s3("put_object", Bucket="inputs", Key=f"tree/{name}", Body=data)
    found = list(read_inputs("s3://inputs/tree/", Limits(), exclude=["s3://inputs/tree/run"]))
    keys = ["a.bc", "sub/b #?.bc", "sub/c.tar!d"]
    assert [(item.source, item.key) for item in found] == [
        (f"s3://inputs/tree/{key}", key) for key in keys
    ]
    assert [fetch(item.source, Limits()).data for item in found] == [shell(1), shell(2), shell(3)]
    assert list(modules("s3://inputs/tree/**/*.bc")) == ["a.bc", "run/copy.bc", "sub/b #?.bc"]
    with pytest.raises(SurveyError, match="s3://inputs/gone: No such file"):
        expand("s3://inputs/gone")


def test_s3_keys_in_the_url_are_used_and_not_shown(s3, monkeypatch):
    s3.pipe("inputs/keyed/a.bc", shell(1))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    (module,) = items("s3://dummy:SEC/RET@inputs/keyed")
    assert (module.source, module.data) == ("s3://inputs/keyed/a.bc", shell(1))


def test_an_s3_stamp_follows_content(s3):
    def identities():
        return [unit.stamp for unit in walk(expand("s3://inputs/nightly"))]

    s3.pipe("inputs/nightly/a.bc", shell(1))
    before = identities()
    assert identities() == before
    s3.call_s3("put_object", Bucket="inputs", Key="nightly/a.bc", Body=shell(2))
    assert identities() != before


def test_s3_archives_are_split_and_read_by_ranges(s3):
    bodies = [random.Random(n).randbytes(8000) for n in range(9)]
    contents = [b"BC\xc0\xde" + block(8, body) for body in bodies]
    members = [(f"{n}.bc", data) for n, data in enumerate(contents)]
    for data in (zip_of(members), parquet_of(contents, row_group_size=1)):
        s3.pipe("inputs/big", data)
        parts = split(expand("s3://inputs/big")[0], 24_000, Limits())
        assert len(parts) == 3
        found = [item for part in parts for item in read(part, Limits())]
        assert [getattr(item, "data", item) for item in found] == contents


def test_http_and_its_credentials(web, write, caplog):
    caplog.set_level("INFO")
    write("a.zip", zip_of([("a.bc", shell(1))]))
    url = f"http://user:SECRET@{web}/a.zip?token=SECRET"
    (unit,) = expand(url)
    (module,) = read(unit, Limits())
    assert (module.source, module.data) == (f"http://{web}/a.zip!a.bc", shell(1))

    unit = replace(unit, path=unit.path.replace("a.zip", "gone.zip"))
    (failure,) = read(unit, Limits())
    assert (failure.code, "404" in failure.message) == ("unreadable", True)
    with pytest.raises(SurveyError, match="404") as raised:
        expand(unit.path)
    shown = [unit, unit.stamp, module, failure, caplog.text]
    assert "SECRET" not in repr([*shown, traceback.format_exception(raised.value)])


def test_urls_that_differ_only_in_their_query_are_both_read(web, write):
    write("get", shell(1))
    found = items([f"http://{web}/get?id=1", f"http://{web}/get?id=2"])
    assert outline(found) == [("get", "module"), ("get#2", "module")]


def test_an_index_page_is_a_folder(web, write):
    write("in/a.bc", shell(1))
    write("in/sub/b.bc", shell(2))
    assert modules(f"http://{web}/in/") == {"a.bc": shell(1), "sub/b.bc": shell(2)}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://KEY:se/cr+et@bucket/a.bc", "s3://bucket/a.bc"),
        ("s3://KEY:12/secret@bucket/a.bc", "s3://bucket/a.bc"),
        ("@https://me:secret@host/list", "@https://host/list"),
        ("sftp://me:p@ss@host:22/a@b.bc", "sftp://host:22/a@b.bc"),
        ("https://TOKEN@host/a.bc?SIGNATURE", "https://host/a.bc"),
        ("https://host:8080/a@b.bc", "https://host:8080/a@b.bc"),
        ("az://box/a.bc?sv=1&sig=SECRET", "az://box/a.bc"),
        ("simplecache::ftp://me:secret@host/a", "simplecache::ftp://host/a"),
        ("s3://bucket/train-?.parquet", "s3://bucket/train-?.parquet"),
        ("hf://datasets/a/b@main/c", "hf://datasets/a/b@main/c"),
        ("local/me:x@y?a=b", "local/me:x@y?a=b"),
    ],
)
def test_what_is_shown_of_a_url(url, shown):
    assert input_name(url) == shown
