import shutil
from importlib import resources

import pytest

from bcsurvey.execution.scan import scan
from support.reports import HOSTILE, run_of


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """The bundled corpus, a copy of one module, a damaged file and a text; then all deleted."""
    folder = tmp_path_factory.mktemp("reports")
    corpus = folder / "corpus"
    shutil.copytree(resources.files("bcsurvey") / "bundled/corpus", corpus / "library")
    (corpus / "extra").mkdir()
    data = (corpus / "library/lend.bc").read_bytes()
    (corpus / "extra/copy.bc").write_bytes(data)
    (corpus / "extra/cut short.bc").write_bytes(data[:1000])
    (corpus / "extra/notes.txt").write_text("No bitcode here.")
    scanned = scan([corpus], folder / "run", workers=1, label="night 1")
    shutil.rmtree(corpus)
    return scanned


@pytest.fixture(scope="session")
def hostile_run(tmp_path_factory):
    """A module for each hostile name, which is its path, its type's name and all other text."""
    tables = {}
    for number, text in enumerate(HOSTILE):
        named = {"name": text, "file": text}
        rows = {
            "modules": {"source": text, "key": text, "compiler": text, "content_hash": "0"},
            "findings": {"code": "tbaa-invalid-tag", "severity": "error", "subject": text}
            | {"message": text, "file": text},
            "recursion": {},
            "components": {**named, "graph": "metadata", "cause": "self-data"},
            "recursive_types": {**named, "name": f"type {text}", "cause": "self-data"},
            "cycle_steps": {**named, "kind": "DW_TAG_member", "field": "baseType"},
            "tbaa": {"format": "struct-path", "exact": True},
            "tbaa_types": {"name": f"type {text}", "kind": "scalar"},
            "mlir": {"profile": "22", "verdict": "lossy", "exact": True},
            "mlir_copies": {**named, "profile": "22"},
        }
        for name, row in rows.items():
            tables.setdefault(name, []).append({"module_id": number, **row})
    tables["failures"] = [{"source": text, "code": "c", "message": text} for text in HOSTILE]
    path = tmp_path_factory.mktemp("hostile")
    return run_of(path, tables, label=HOSTILE[0], skipped=dict.fromkeys(HOSTILE, 1))
