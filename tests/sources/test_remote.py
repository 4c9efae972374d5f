"""Against an S3 server and a web server on loopback."""

import functools
import http.server
import os
import random
import re
import sys
import threading
import traceback
import zipfile
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from msgspec.structs import replace

from bcsurvey.errors import SurveyError
from bcsurvey.sources import downloads, remote
from bcsurvey.sources.corpus import fetch, read_inputs
from bcsurvey.sources.inputs import expand, input_name
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.listing import walk
from bcsurvey.sources.reading import read
from bcsurvey.sources.splitting import split
from support.sources import ar_of, block, items, modules, outline, parquet_of, shell, tar_of, zip_of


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
def troubles(monkeypatch):
    """What the web server does to its next GETs: a status to answer, or a function to call once
    it has cut the body off halfway."""
    monkeypatch.setattr(remote, "_PAUSES", (0, 0, 0))
    return []


@pytest.fixture
def web(tmp_path, troubles):
    """The address of a server of the current folder. It honours ranges only under `ranged/`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            trouble = troubles.pop(0) if troubles else None
            if isinstance(trouble, int):
                return self.send_error(trouble)
            if "/ranged/" in self.path and (span := self.headers["Range"]):
                path = Path(self.translate_path(self.path))
                body = path.read_bytes()[int(span.removeprefix("bytes=").rstrip("-")) :]
                self.send_response(206)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Last-Modified", self.date_time_string(path.stat().st_mtime))
                self.end_headers()
            elif file := self.send_head():
                with file:
                    body = file.read()
            else:
                return None
            self.wfile.write(body[: len(body) // 2] if trouble else body)
            return trouble and trouble()

        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def noise(count, size):
    return [b"BC\xc0\xde" + block(8, random.Random(n).randbytes(size)) for n in range(count)]


def named(contents):
    return [(f"{n}.bc", data) for n, data in enumerate(contents)]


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


@pytest.mark.parametrize(
    ("pack", "is_split"),
    [
        (lambda contents: tar_of(named(contents)), False),
        (lambda contents: ar_of(named(contents)), False),
        (lambda contents: zip_of(named(contents), zipfile.ZIP_STORED), True),
        (lambda contents: parquet_of(contents, row_group_size=20), True),
        (parquet_of, False),
    ],
    ids=["tar", "ar", "zip", "row-groups", "one-row-group"],
)
def test_an_s3_object_is_downloaded_once(s3, monkeypatch, pack, is_split):
    contents, sizes, get = noise(120, 100_000), [], downloads._range

    def counting(fs, path, offset, size):
        sizes.append(size)
        return get(fs, path, offset, size)

    monkeypatch.setattr(downloads, "_range", counting)
    s3.pipe("inputs/big", data := pack(contents))
    parts = split(expand("s3://inputs/big")[0], 4_000_000, Limits(), workers=4)
    assert len(parts) == (3 if is_split else 1)
    assert [item.data for part in parts for item in read(part, Limits())] == contents
    assert sum(sizes) < 1.1 * len(data)
    assert len(sizes) < len(contents) / 2


@pytest.mark.parametrize("store", ["s3", "file"])
def test_a_file_replaced_while_it_is_read_gives_no_mix(s3, tmp_path, monkeypatch, store):
    monkeypatch.setattr(downloads, "_MOST_BLOCK", 20_000)
    fs, folder = (
        (s3, "s3://inputs/replaced")
        if store == "s3"
        else (fsspec.filesystem("file"), f"local://{tmp_path}")
    )
    old = noise(9, 8000)
    fs.pipe(f"{folder}/a.tar", tar_of(named(old)))
    found = read_inputs(folder, Limits())
    first = next(found)
    fs.pipe(f"{folder}/a.tar", tar_of(named(old[::-1])))
    rest = list(found)
    data = [item.data for item in (first, *rest) if isinstance(item, ModuleBytes)]
    assert data == old[:2]
    assert (rest[-1].code, "replaced" in rest[-1].message) == ("unreadable", True)


def test_azure_containers_of_one_account_are_both_read(monkeypatch):
    class Azure(MemoryFileSystem):
        protocol = "abfs"

        @classmethod
        def _strip_protocol(cls, path):
            return re.sub(r"^abfs://(\w+)@[^/]*", r"/\1", path).rstrip("/")

    monkeypatch.setitem(sys.modules["fsspec.registry"]._registry, "abfs", Azure)
    urls = [f"abfs://{container}@account.invalid/a.bc" for container in ("one", "two")]
    for number, url in enumerate(urls):
        Azure().pipe(url, shell(number))
    assert {item.source: item.data for item in items(urls)} == {
        urls[0]: shell(0),
        urls[1]: shell(1),
    }
    assert fetch(urls[1], Limits()).data == shell(1)


@pytest.mark.parametrize("folder", ["ranged", "whole"])
def test_http_goes_on_after_a_busy_server_and_a_cut(web, troubles, write, folder):
    contents = noise(9, 8000)
    write(f"{folder}/a.tar", tar_of(named(contents)))
    troubles += [503, lambda: None, 429, lambda: None]
    assert list(modules(f"http://{web}/{folder}/a.tar").values()) == contents
    assert not troubles


@pytest.mark.parametrize(("statuses", "left"), [([403] * 9, 8), ([503] * 9, 5)])
def test_http_gives_up(web, troubles, write, statuses, left):
    write("a.bc", shell(1))
    troubles += statuses
    (failure,) = items(f"http://{web}/a.bc")
    assert (failure.code, str(statuses[0]) in failure.message) == ("unreadable", True)
    assert len(troubles) == left


def test_http_does_not_go_on_in_another_file(web, troubles, write):
    contents = noise(9, 8000)
    write("a.tar", tar_of(named(contents)))
    os.utime("a.tar", (0, 0))

    def replace_unnoticed():
        write("a.tar", tar_of(named(contents[::-1])))
        os.utime("a.tar", (0, 0))

    (unit,) = expand(f"http://{web}/a.tar")
    troubles.append(replace_unnoticed)
    found = list(read(unit, Limits()))
    data = [item.data for item in found if isinstance(item, ModuleBytes)]
    assert data == contents[: len(data)]
    assert not data or "replaced" in found[-1].message


@pytest.mark.parametrize("path", ["in", "in/", "in/*.bc", "in/a.bc"])
def test_an_http_stamp_follows_last_modified(web, write, path):
    def stamp():
        (unit,) = walk(expand(f"http://{web}/{path}"))
        return unit.stamp

    write("in/a.bc", shell(1))
    before = stamp()
    assert stamp() == before
    os.utime("in/a.bc", (0, 0))
    assert stamp() != before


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
    for folder in ("in/", "in"):
        assert modules(f"http://{web}/{folder}") == {"a.bc": shell(1), "sub/b.bc": shell(2)}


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
        ("abfss://box@account.dfs.invalid/a.bc?sig=S", "abfss://box@account.dfs.invalid/a.bc"),
        ("abfs://box:SECRET@account/a.bc", "abfs://account/a.bc"),
        ("simplecache::ftp://me:secret@host/a", "simplecache::ftp://host/a"),
        ("s3://bucket/train-?.parquet", "s3://bucket/train-?.parquet"),
        ("hf://datasets/a/b@main/c", "hf://datasets/a/b@main/c"),
        ("local/me:x@y?a=b", "local/me:x@y?a=b"),
    ],
)
def test_what_is_shown_of_a_url(url, shown):
    assert input_name(url) == shown
