"""The search for TBAA conflicts, on modules in memory."""

import functools

import polars as pl

from bcsurvey.analyses.programs.settings import TbaaSettings
from bcsurvey.analyses.registry import TABLES, chosen, part_of
from bcsurvey.analyses.survey import module_id
from bcsurvey.config import Config
from support.surveys import tables_of
from support.tbaa import CASES
from support.tools import assemble, compile_source

NO_POINTER_TBAA = ("-fno-pointer-tbaa",)


@functools.cache
def build(source, *flags, version=22, language="c"):
    """The bitcode of a text, or of a file among the cases."""
    if source.endswith(".ll"):
        return assemble((CASES / source).read_text())
    text = (CASES / source).read_text() if source.endswith(".c") else source
    return compile_source(text, "-O2", *flags, version=version, language=language)


def concluded(*modules, packages=None, **link_groups):
    """The tables of a run. Each row also has its `module`, as a position among `modules`."""
    analyses = [each for each in chosen("tbaa") if each.name != "cost"]
    tables = {
        name: pl.DataFrame(table.schema.empty_table()).cast({pl.Categorical: pl.String})
        for name, table in TABLES.items()
    }
    tables |= tables_of(*modules, only=[each.name for each in analyses])
    if packages:
        tables["modules"] = tables["modules"].with_columns(package=pl.Series(packages))
    config = Config(tbaa=TbaaSettings(link_groups))
    for corpus in filter(None, (part_of(each, "corpus") for each in analyses)):
        for name, rows in corpus.conclude(lambda name: tables[name].lazy(), config):
            rows = rows.select(tables[name].columns).cast(tables[name].schema).collect()
            tables[name] = pl.concat([tables[name], rows])
    positions = {module_id(f"{n}.bc"): n for n in range(len(modules))}
    module = pl.col("module_id").replace_strict(positions, return_dtype=pl.Int64)
    return {
        name: rows.with_columns(module=module) if "module_id" in rows else rows
        for name, rows in tables.items()
    }


def causes(*modules, **options):
    return set(concluded(*modules, **options)["tbaa_conflicts"].select("severity", "cause").rows())


def in_one_link(*modules):
    """Whatever their symbols say."""
    return causes(*modules, all=("*",))
