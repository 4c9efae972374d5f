"""A run in an S3-compatible server on loopback."""

import logging

import fsspec
import pytest
from moto.server import ThreadedMotoServer

from bcsurvey.errors import SurveyError
from bcsurvey.execution.scan import scan
from bcsurvey.store import lock
from bcsurvey.store.run import open_run
from bcsurvey.store.storage import storage_at
from support.execution import MODULES, contents, variant

SECRET = "dummy-secret-9f3"


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        fs = fsspec.filesystem("s3")
        fs.mkdir("nightly")
        fs.pipe({f"nightly/corpus/{module.name}": module.read_bytes() for module in MODULES})
        yield fs
        fs.clear_instance_cache()
    server.stop()


def test_workers_read_from_and_write_to_s3(s3, out, caplog):
    caplog.set_level(logging.DEBUG, "bcsurvey")
    corpus, remote = "s3://nightly/corpus", "s3://nightly/corpus/run"
    scan(corpus, remote, workers=2)
    s3.pipe(f"{corpus}/{MODULES[0].name}", variant(MODULES[1], 1))
    assert scan(corpus, remote).manifest.reused_modules == len(MODULES) - 1
    assert scan(corpus, out, reuse=remote).manifest.reused_modules == len(MODULES)
    assert contents(remote) == contents(out)
    s3.invalidate_cache()
    assert not s3.exists(f"{remote}/.lock")
    assert SECRET not in caplog.text + s3.read_text(f"{remote}/run.json")


def test_what_is_not_a_run_is_refused(s3, corpus):
    for target in ("s3://nightly/corpus", f"s3://nightly/corpus/{MODULES[0].name}"):
        with pytest.raises(SurveyError, match=r"neither a run nor empty|Not a directory"):
            scan(corpus, target)
    with pytest.raises(SurveyError, match="s3://no-bucket/run: "):
        scan(corpus, "s3://no-bucket/run")
    assert not s3.exists("no-bucket")
    with pytest.raises(SurveyError, match="s3://nightly/gone: not a run"):
        open_run("s3://nightly/gone")


def test_a_live_lease_holds_and_an_abandoned_one_is_taken(s3, monkeypatch):
    storage = storage_at("s3://nightly/leased")
    with lock.locked(storage, "first"):
        with pytest.raises(SurveyError, match="another scan is"), lock.locked(storage, "second"):
            pass
        assert lock.holder(storage) == "first"
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.01)
    s3.pipe("nightly/leased/.lock", b"killed 0")
    with lock.locked(storage, "third"):
        assert lock.holder(storage) == "third"


def test_credentials_in_a_url_are_stored_nowhere(out):
    fsspec.filesystem("memory").pipe(f"/user:{SECRET}@host/a.bc", MODULES[0].read_bytes())
    run = scan(f"memory://user:{SECRET}@host/a.bc", out)
    assert run.manifest.inputs == ["memory://host/a.bc"]
    assert SECRET not in repr(contents(out))
    assert not any(SECRET in path.read_text() for path in out.rglob("*.json"))
