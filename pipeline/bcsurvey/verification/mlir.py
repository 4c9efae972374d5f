"""Takes a module through the real `mlir-translate`, there and back."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from bcsurvey.store.run import Run
from bcsurvey.verification.checks import Check, Comparison, Outcome, compared
from bcsurvey.verification.tools import Finished, Tool

_ATTRIBUTE = re.compile(rb"#di_\w+ = #llvm\.di_(\w+)")
# Neither can be part of a name, before which they stand. MLIR 19 gives a self reference no tag.
_RECURSIVE = re.compile(rb"<(?:tag = \w+, )?recId = ")
_SELF_REFERENCE = re.compile(rb"<(?:tag = DW_TAG_null, recId|recId = [^,]*, isRecSelf = true)")
_NODE = re.compile(rb"!\d+ = (?:distinct )?!(DI\w+)\(")
_INLINE_KINDS = ("DISubrange", "DIGenericSubrange", "MDTuple")
_PASSES = "passes"
_ASSEMBLER = "22"  # The release whose bitcode a text module becomes.


class Trip(NamedTuple):
    """What really happened."""

    verdict: str  # As forecast, but `passes` for both `clean` and `lossy`.
    last: Finished
    attributes: Counter[str] | None  # By MLIR's name of the kind, and the two kinds of recursion.
    exported: Counter[str] | None  # By LLVM's.


def checks(run: Run) -> Iterator[Check]:
    texts = run.table("modules").select("module_id", "from_text")
    for profile in dict.fromkeys(run.config.mlir.profiles):
        if profile.isdigit():
            stratum = pl.concat_str("verdict", pl.col("attributes") > 0)
            own = run.table("mlir").filter(profile=profile).join(texts, on="module_id")
            forecasts = own.with_columns(stratum=stratum)
            compare = functools.partial(_compare, run.table("mlir_kinds").filter(profile=profile))
            name = f"mlir-{profile}"
            yield Check(name, "mlir-translate", int(profile), "", forecasts, compare)


def round_trip(bitcode: Path, tool: Tool, flags: Sequence[str] = ()) -> Trip:
    """Leaves the two texts beside the bitcode."""
    imported, exported = bitcode.with_suffix(".mlir"), bitcode.with_suffix(".out.ll")
    there = tool.run(["--import-llvm", "--mlir-print-debuginfo", *flags, bitcode], imported)
    if there.ending != "passed":
        return Trip(
            "import-error" if there.ending == "failed" else "import-crash", there, None, None
        )
    attributes = _count_attributes(imported)
    back = tool.run(["--mlir-to-llvmir", imported], exported)
    if back.ending != "passed":
        return Trip("export-error", back, attributes, None)
    with exported.open("rb") as lines:
        nodes = Counter(found[1].decode() for found in map(_NODE.match, lines) if found)
    return Trip(_PASSES, back, attributes, nodes)


def attribute_name(kind: str) -> str:
    """`composite_type` for `DICompositeType`."""
    return "null_type" if kind == "null" else re.sub("(?<=.)(?=[A-Z])", "_", kind[2:]).lower()


def _count_attributes(text: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    with text.open("rb") as lines:
        for line in lines:
            if found := _ATTRIBUTE.match(line):
                counts[found[1].decode()] += 1
                if _SELF_REFERENCE.match(line, found.end()):
                    counts["self_references"] += 1
                elif _RECURSIVE.match(line, found.end()):
                    counts["recursive_definitions"] += 1
    return counts


def _compare(
    kinds: pl.LazyFrame, row: dict[str, Any], bitcode: Path, tool: Tool
) -> Iterator[Comparison]:
    if row["from_text"] and row["profile"] != _ASSEMBLER:
        yield Comparison("verdict", row["verdict"], "", "undecided", "LLVM 22 assembled it")
        return
    trip = round_trip(bitcode, tool)
    yield _verdict(row, trip)
    if trip.attributes is None:
        return
    own = kinds.filter(~pl.col("kind").is_in(_INLINE_KINDS), module_id=row["module_id"])
    counts = {
        attribute_name(kind): count
        for kind, count in own.select("kind", "attributes").collect().rows()
    }
    counts |= {name: row[name] for name in ("recursive_definitions", "self_references")}
    for name in sorted(counts.keys() | trip.attributes.keys()):
        forecast, fact = counts.get(name, 0), trip.attributes[name]
        if not row["exact"]:
            holds = forecast <= fact
            yield Comparison(name, f">= {forecast}", str(fact), "agrees" if holds else "differs")
        elif forecast or fact:
            yield compared(name, forecast, fact)
    if trip.exported is not None and row["exact"]:
        fact = trip.exported["DICompositeType"]
        yield compared("exported_composites", row["exported_composites"], fact)


def _verdict(row: dict[str, Any], trip: Trip) -> Comparison:
    forecast, message = row["verdict"], trip.last.message
    if trip.last.met_limit:
        return Comparison("verdict", forecast, trip.last.ending, "undecided")
    outcome: Outcome = "differs"
    if trip.verdict == (_PASSES if forecast in ("clean", "lossy") else forecast):
        outcome = "agrees"
    elif forecast == "over-budget":  # That says nothing of how the trip would end.
        outcome = "undecided"
    return Comparison("verdict", forecast, trip.verdict, outcome, message)
