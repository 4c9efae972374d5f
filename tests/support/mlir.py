"""The MLIR forecast for a few modules, and the same figures from the real tool."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from bcsurvey.analyses.mlir.forecast import KIND_NAMES, forecast, subject_of
from bcsurvey.analyses.mlir.rules.profiles import DEBUG_NODES
from bcsurvey.analyses.mlir.spec import VERDICTS, MlirSettings
from bcsurvey.analyses.shared import FINDINGS
from bcsurvey.config import Config
from bcsurvey.verification.mlir import attribute_name, round_trip
from bcsurvey.verification.tools import Tool
from support.surveys import batch_of, tables_of
from support.tools import assemble, run_tool, tool

CASES = Path(__file__).parents[1] / "cases" / "mlir"


def build_case(name, *flags, version=22):
    """The bitcode of a file in `cases/mlir`, with debug info."""
    path = CASES / name
    if path.suffix == ".ll":
        return assemble(path.read_text(), "--disable-verify", version=version)
    if path.suffix == ".rs":
        with tempfile.TemporaryDirectory() as folder:  # Debian's rustc cannot write to a pipe.
            output = Path(folder, "case.bc")
            run_tool("rustc", "-g", "--crate-type=lib", f"--emit=llvm-bc={output}", *flags, path)
            return output.read_bytes()
    flags = ("-g", "-c", "-emit-llvm", *flags, path, "-o", "-")
    if path.suffix != ".f90":
        return run_tool(f"clang-{version}", *flags)
    with tempfile.TemporaryDirectory() as modules:
        return run_tool(f"flang-{version}", "-module-dir", modules, *flags)


def mlir_tables(*modules, **settings):
    tables = tables_of(*modules, only=["mlir"], config=Config(mlir=MlirSettings(**settings)))
    assert tables["failures"].is_empty()
    return {"findings": pl.from_arrow(FINDINGS.schema.empty_table()), **tables}


def forecast_of(data, profile, **settings):
    return forecast(subject_of(batch_of(data)), np.arange(1), profile, MlirSettings(**settings))


def forecast_and_fact(data, profile, folder, *flags):
    """The verdict, and the attributes and exported nodes per kind: ours, then MLIR's."""
    bitcode = folder / "module.bc"
    bitcode.write_bytes(data)
    trip = round_trip(bitcode, Tool(tool(f"mlir-translate-{profile.name}"), 60, 4 << 30), flags)

    result = forecast_of(data, profile)
    verdict = VERDICTS[result.verdicts[0]]
    kinds = dict(zip(KIND_NAMES, result.kinds[0], strict=True))
    attributes = Counter(
        {
            attribute_name(kind): int(counts["attributes"])
            for kind, counts in kinds.items()
            if "Subrange" not in kind and kind != "MDTuple"
        }
    )
    for name in ("recursive_definitions", "self_references"):
        attributes[name] = int(result.totals[name][0])
    names = [kind.llvm_name for kind in DEBUG_NODES]
    exported = Counter({name: int(kinds[name]["exported_nodes"]) for name in names})

    ours = {"verdict": "passes" if verdict in ("clean", "lossy") else verdict}
    theirs = {"verdict": trip.verdict}
    if trip.attributes is not None:
        ours["attributes"], theirs["attributes"] = +attributes, trip.attributes
    if trip.exported is not None:
        del trip.exported["DILocation"]
        ours["exported"], theirs["exported"] = +exported, trip.exported
    return ours, theirs
