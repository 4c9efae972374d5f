import polars as pl

from bcsurvey.sources.globs import matches


def test_thousands_of_whole_paths_can_be_listed_beside_patterns():
    listed = [f"/a/rather/long/way/to/the/build/tree/{number}[1].o" for number in range(20_000)]
    paths = pl.Series([listed[-1], "lib/x.o", "lib/xy.o", listed[0] + "x", None])
    chosen = pl.select(matches(pl.lit(paths), [*listed, "*/?.o"])).to_series()
    assert chosen.to_list() == [True, True, False, False, False]
