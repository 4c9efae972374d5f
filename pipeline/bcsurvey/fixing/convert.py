"""`convert_tbaa`: a first pass decides the types of all inputs, and a second rewrites them."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from bcsurvey.analyses.census import spec as census
from bcsurvey.analyses.programs.targets import target_of
from bcsurvey.analyses.survey import Surveyor
from bcsurvey.analyses.tbaa_conflicts import spec as conflicts
from bcsurvey.analyses.tbaa_conflicts.results.separation import separate
from bcsurvey.config import Config, ConfigSource, load_config
from bcsurvey.errors import SurveyError
from bcsurvey.fixing.pipeline import open_pipeline
from bcsurvey.fixing.repair import Loaded, Repair, Rewrite
from bcsurvey.fixing.tbaa.conversion import Converter, content_salts
from bcsurvey.fixing.tbaa.evidence import Variants, families, gather
from bcsurvey.fixing.tbaa.library import Packed, pack
from bcsurvey.fixing.tbaa.trees import Node, Tree
from bcsurvey.fixing.worker import chunks_of
from bcsurvey.models.layout.ir_layout import lay_out
from bcsurvey.models.tbaa.build import read_model, sized_tbaa_model
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.sizes.inference import infer_sizes
from bcsurvey.printable import printable
from bcsurvey.rewriting.errors import RefusedError
from bcsurvey.sources.inputs import Input
from bcsurvey.sources.items import Item, ModuleBytes
from bcsurvey.sources.units import Unit

if TYPE_CHECKING:
    from distributed import Client

_FORMATS = {"size-aware": Format.SIZE_AWARE, "struct-path": Format.STRUCT_PATH}
_ANALYSES = (census.ANALYSIS, conflicts.ANALYSIS)
_TABLES = {table.name: table for table in (census.MODULES, *conflicts.ANALYSIS.tables)}

_Family = tuple[int, bool]
"""A module, by the `module_id` of its content hash, and whether its size-aware types are meant."""


class Converted(NamedTuple):
    """What became of one module, or of a file that holds none."""

    source: str
    status: Literal["converted", "copied", "failed", "skipped"]  # Copied: nothing to convert.
    output: Path | None = None
    message: str | None = None  # Why it failed or was skipped.


def convert_tbaa(
    inputs: Input | Iterable[Input],
    output: str | os.PathLike[str],
    *,
    to: Literal["size-aware", "struct-path"],
    client: "Client | str | None" = None,
    workers: int | None = None,
    config: ConfigSource = None,
    progress: Callable[[int, int, float], object] = lambda *_: None,
) -> list[Converted]:
    """Writes each module of `inputs` into the folder `output`, with its TBAA in the format `to`.

    Convert the modules of one program in one call: only then do they share their types. No file is
    overwritten. `progress` is told the modules, their bytes and the fraction that are done.
    """
    if to not in _FORMATS:
        raise SurveyError(f"cannot convert to {to!r}: choose {' or '.join(_FORMATS)}")
    settings = load_config(config)
    with open_pipeline(inputs, output, settings, client, workers) as pipeline:
        with pipeline.open_workers(_ANALYSES) as pool:
            survey = functools.partial(_survey, settings, _FORMATS[to])
            parts = [part for _, part in pipeline.map(pool, survey) if isinstance(part, _Survey)]
            repair = _plan(parts, _FORMATS[to])
            outcomes = pipeline.stage(pool, repair, lambda done: progress(*done), loose=True)
        if not any(each.is_written for each in outcomes):
            failures = (each for each in outcomes if each.status == "failed")
            causes = (printable(f"{each.source}: {each.message}") for each in failures)
            raise SurveyError("\n".join(["no module could be converted.", *causes]))
        pipeline.publish(outcomes)
    return [
        Converted(
            each.source,
            "converted" if each.status == "changed" else each.status,
            pipeline.destination(each),
            each.message,
        )
        for each in outcomes
    ]


@dataclass
class _Survey:
    """What some files say of their types."""

    chunks: list[dict[str, pa.Table]] = field(default_factory=list)  # The tables of each.
    variants: dict[_Family, Variants] = field(default_factory=dict)
    nodes: dict[int, Node] = field(default_factory=dict)  # By variant.


def _survey(config: Config, to: Format, units: Sequence[Unit]) -> _Survey:
    survey, surveyor = _Survey(), Surveyor(config, graphs=False, analyses=_ANALYSES)
    for chunk in chunks_of(units, config.limits):
        by_content: dict[str, Item] = {
            item.content_hash: replace(item, source=item.content_hash)
            for _, item in chunk
            if isinstance(item, ModuleBytes)
        }
        result, context = surveyor.with_context(list(by_content.values()))
        if context is None:
            continue
        survey.chunks.append({name: result.tables[name] for name in _TABLES.keys() & result.tables})
        model, ids = context.shared(sized_tbaa_model), context.module_ids.tolist()
        formats = model.summaries.array["formats"].tolist()
        wanted = [(row, each) for row, own in enumerate(formats) for each in families(own, to)]
        variants, nodes = gather(model, [row for row, _ in wanted], survey.nodes.keys())
        survey.variants.update(((ids[row], each), variants[row]) for row, each in wanted)
        survey.nodes.update(nodes)
    return survey


def _plan(parts: Sequence[_Survey], to: Format) -> "_Conversion":
    """Modules share a tree unless their targets, formats or sides of a conflict differ."""
    variants = {family: own for part in parts for family, own in part.variants.items()}
    if not variants:
        return _Conversion(to, {}, [])
    nodes = {variant: node for part in parts for variant, node in part.nodes.items()}
    tables = _tables(parts)
    triples = dict(tables["modules"].select("module_id", "triple").collect().iter_rows())
    targets = {triple: target_of(triple or "") for triple in set(triples.values())}
    moving = separate(tables.__getitem__, assume_linked=True)
    sides = dict(moving.select("module_id", "side").iter_rows())
    groups: dict[object, list[_Family]] = defaultdict(list)
    for module, are_size_aware in variants:
        label = targets[triples[module]], are_size_aware, sides.get(module)
        groups[label].append((module, are_size_aware))
    trees, libraries = {}, list[Packed]()
    for shared, members in groups.items():
        distinct = np.unique(np.concatenate([variants[each] for each in members]))
        tree = Tree(to, (nodes[variant] for variant in distinct.tolist()))
        trees.update(dict.fromkeys(members, len(libraries)))
        libraries.append(pack(tree, f"converted {tree.identity(shared)}"))
    return _Conversion(to, trees, libraries)


def _tables(parts: Sequence[_Survey]) -> dict[str, pl.LazyFrame]:
    """Each module's rows once, though several chunks may have it."""
    pieces = {name: [table.schema.empty_table()] for name, table in _TABLES.items()}
    seen: set[int] = set()
    for chunk in (chunk for part in parts for chunk in part.chunks):
        ids = set(chunk["modules"]["module_id"].to_pylist())
        is_new = ~pc.field("module_id").isin(list(ids & seen))
        for name, table in chunk.items():
            pieces[name].append(table if ids.isdisjoint(seen) else table.filter(is_new))
        seen |= ids
    return {
        name: pl.LazyFrame(pa.concat_tables(tables)).cast({pl.Categorical: pl.String})
        for name, tables in pieces.items()
    }


@dataclass(frozen=True)
class _Conversion(Repair):
    to: Format
    trees: Mapping[_Family, int]  # Which of the libraries.
    libraries: Sequence[Packed]

    def rewriter(self, loaded: Loaded) -> Callable[[int], Rewrite]:
        salts = content_salts(loaded)
        model = read_model(loaded.batch, salts)
        if self.to == Format.SIZE_AWARE:
            infer_sizes(model, lay_out(loaded.batch))  # For those of the accesses.
        converter, formats = Converter(loaded, model), model.summaries.array["formats"].tolist()
        library = functools.cache(lambda tree: self.libraries[tree].unpacked())

        def rewrite(index: int) -> Rewrite:
            libraries = {}
            for each in sorted(families(formats[index], self.to)):
                if (tree := self.trees.get((int(salts[index]), each))) is None:
                    raise RefusedError("it changed during the conversion")
                libraries[each] = library(tree)
            converter.convert(index, libraries)
            return Rewrite(loaded.write(index) if libraries else None)

        return rewrite
