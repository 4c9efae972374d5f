"""Module flags that stop a link, and data layouts that disagree."""

import polars as pl

from bcsurvey.analyses.linking import spec
from bcsurvey.analyses.linking.checks.faults import (
    NO_FAULTS,
    OTHER_OBJECT,
    Corpus,
    faults,
    judged,
)
from bcsurvey.bitcode.properties import FlagBehavior
from bcsurvey.models.layout.data_layout import Primitive, parse_data_layout

_SPLIT = "EnableSplitLTOUnit"
# UpgradeModuleFlags changes these before any link sees them.
_UPGRADED = (
    r"^(PI[CE] Level|branch-target-enforcement|sign-return-address.*"
    r"|Objective-C (Image Info Section|Garbage Collection))$"
)
_MUST_AGREE = (int(FlagBehavior.ERROR), int(FlagBehavior.OVERRIDE))
_MAY_WARN = ({FlagBehavior.WARNING, FlagBehavior.MIN}, {FlagBehavior.WARNING, FlagBehavior.MAX})
_CURES = {
    f"{_SPLIT}=1": "rebuild with `-fsplit-lto-unit`",
    "wchar_size=2": "rebuild with `-fshort-wchar`",
    "wchar_size=4": "rebuild with `-fno-short-wchar`",
}


def flag_conflicts(corpus: Corpus) -> pl.DataFrame:
    settings, name, behavior = corpus.table(spec.SETTINGS.name), pl.col("name"), pl.col("behavior")
    value = pl.when(behavior.is_in(_MUST_AGREE)).then("value")
    flags = settings.filter(kind="flag").remove(
        (behavior == int(FlagBehavior.REQUIRE)) | name.str.contains(_UPGRADED)
    )
    rows = corpus.disputes(
        flags.with_columns(
            key=name.hash(),
            variant=pl.struct(behavior, value).hash(),
            # An override settles the flag, and splitting is the cure for not splitting.
            rank=(behavior == int(FlagBehavior.OVERRIDE))
            | ((name == _SPLIT) & (value == "1")).fill_null(False),
        )
    )
    if rows is None:
        return NO_FAULTS
    case = ["behavior", "value", "other_behavior", "other_value"]
    rows = _where_merged(corpus, judged(rows, case, _judge_flag))
    wanted = pl.format("{}={}", name, "other_value")
    otherwise = pl.format("rebuild with the compiler and options of {}", OTHER_OBJECT)
    return faults(
        rows,
        code=pl.lit(spec.FLAG_CONFLICT.code),
        subject=name,
        cause=pl.format("The module flag `{}` differs", name),
        cure=pl.coalesce(wanted.replace_strict(_CURES, default=None), otherwise),
    )


def _judge_flag(
    behavior: int, value: str, other_behavior: int, other_value: str
) -> tuple[str, str] | None:
    """As `IRLinker::linkModuleFlagsMetadata` does."""
    behaviors = {behavior, other_behavior}
    if len(behaviors) == 1:
        return "error", f"is {value} here and {other_value} there"
    if FlagBehavior.OVERRIDE in behaviors or behaviors in _MAY_WARN:
        return None
    return "error", f"has the behavior {behavior} here and {other_behavior} there"


def _where_merged(corpus: Corpus, rows: pl.DataFrame) -> pl.DataFrame:
    """A linker never merges a ThinLTO module with a full one, so that link goes through.

    Only type tests then make it refuse units that are not all split.
    """
    settings = corpus.table(spec.SETTINGS.name)
    full = settings.filter(name="ThinLTO", value="0").select("module_id").collect().to_series()
    testing = settings.filter(kind="type tests").select("module_id")
    programs = corpus.table("programs").join(testing, on="module_id", how="semi")
    tested = programs.select("program").unique().collect().to_series()

    def is_thin(side: str) -> pl.Expr:
        return pl.col(f"{side}has_summary") & ~pl.col(f"{side}module_id").is_in(full.implode())

    is_split = pl.col("name") == _SPLIT
    stops = (is_thin("") == is_thin("other_")) | (
        is_split & pl.col("program").is_in(tested.implode())
    )
    return rows.filter(stops | ~is_split).with_columns(
        severity=pl.when(stops).then("severity").otherwise(pl.lit("warning")),
        difference=pl.when(stops)
        .then(pl.format("{}, which stops the link", "difference"))
        .otherwise("difference"),
    )


def layout_conflicts(corpus: Corpus) -> pl.DataFrame:
    layouts = corpus.table(spec.SETTINGS.name).filter(pl.col("value") != "", kind="data layout")
    counts = layouts.group_by("value").len().collect()
    meanings = {text: str(_meaning(text)) for text in counts["value"]}
    if len(set(meanings.values())) < 2:
        return NO_FAULTS
    # In a tie, the fuller text is more likely the target's own.
    ranks = counts.sort("len", pl.col("value").str.len_bytes(), "value").with_row_index("rank")
    rows = corpus.disputes(
        layouts.join(ranks.lazy(), on="value").with_columns(
            key=0, variant=pl.col("value").replace_strict(meanings).hash()
        )
    )
    if rows is None:
        return NO_FAULTS
    return faults(
        judged(rows, ["value", "other_value"], _judge_layout),
        code=pl.lit(spec.LAYOUT_CONFLICT.code),
        subject=pl.lit("data layout"),
        cause=pl.lit("The data layouts differ"),
        cure=pl.format('generate with `target datalayout = "{}"`', "other_value"),
    )


def _meaning(text: str) -> dict[str, str]:
    """What a layout says of sizes. LLVM itself upgrades the alignments of `i128` and `f80`."""
    layout = parse_data_layout(text)
    alignments = {
        f"the alignment of `{kind.name.lower().replace('pointer', 'ptr')}`": str(
            layout.alignments[kind]
        )
        for kind in Primitive
        if kind not in (Primitive.I128, Primitive.F80)
    }
    order = "big-endian" if "E" in text.split("-") else "little-endian"
    return {"the byte order": order, "a pointer's size": str(layout.pointer_size), **alignments}


def _judge_layout(text: str, other_text: str) -> tuple[str, str]:
    own, other = _meaning(text), _meaning(other_text)
    what = next(name for name in own if own[name] != other[name])
    return "error", f"makes {what} {own[what]} here and {other[what]} there"
