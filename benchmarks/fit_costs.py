"""Fits the cost model to what `measure_costs.py` measured, and tests it on other projects.

    python benchmarks/fit_costs.py MEASUREMENTS.csv CORPUS... [--check]

It rewrites the package's `model.json`, and prints the errors on the projects held out. With
`--check` it leaves the model alone, and prints your `machine_scale` and the errors that remain.
"""

import argparse
import sys
import tempfile

import msgspec
import numpy as np
import polars as pl

from bcsurvey.analyses.cost.model import MODEL_FILE, Factors, Fit, load_model, predictors
from bcsurvey.analyses.cost.spec import WORKLOAD
from bcsurvey.execution.scan import scan

HELD_OUT = (
    *("bzip2", "giflib", "double-conversion", "libebml", "pugixml", "lapack"),
    *("humantime", "data-encoding", "termcolor", "glob"),
    *("brotli", "libzstd", "fmtlib", "muparser", "ninja-build"),
)
RANGE_QUANTILES = (0.025, 0.975)  # Wider than the 80% claimed, since other projects differ more.
NARROWEST = {"seconds": 1.3, "bytes": 1.1}  # An allowance for other machines, and for their load.
LEAST_SPREAD = 0.002
OUTLIER_BEYOND = 0.1  # A module that is missed by more than this pulls no harder.
ROUNDS = 2000

CODE = [
    *("size_bytes", "functions", "instructions", "debug_records", "debug_locations", "nodes"),
    *("types", *WORKLOAD.schema.names[1:]),
]
IMPORT = [*CODE, "attributes", "references", "string_bytes"]
LOWERING = [*CODE, "variable_copies", "constant_copies"]
CONVERSION = ["size_bytes", "instructions", "debug_records", "nodes", "type_nodes", "tags"]
MEASURES = {
    "mlir-22": {"import_seconds": [*IMPORT, "steps"], "peak_bytes": IMPORT, "output_bytes": IMPORT},
    "spirv": dict.fromkeys(("compile_seconds", "peak_bytes", "output_bytes"), LOWERING),
    "tbaa": dict.fromkeys(("convert_seconds", "peak_bytes", "output_bytes"), CONVERSION),
}

# The reference corpus builds GoogleTest and stb three times each.
PROJECT = pl.col("key").str.extract("^([^/]+)").str.replace("^(c|cxx)-.*", "$1")
IS_HELD_OUT = pl.col("project").is_in(HELD_OUT)


def solve(counts, measured):
    """Coefficients that are not negative and make the relative error small."""
    coefficients = measured.mean() / counts.mean(axis=0).clip(1) / counts.shape[1]
    for _ in range(ROUNDS):
        estimated = counts @ coefficients
        weights = 1 / np.abs(np.log(estimated / measured)).clip(OUTLIER_BEYOND)
        # The two parts of the gradient of weight * (measured / estimated + estimated / measured).
        up, down = (weights * measured / estimated**2) @ counts, (weights / measured) @ counts
        coefficients *= np.sqrt(up / down.clip(1e-30))
    shares = counts * coefficients / estimated[:, None]
    return np.where(shares.max(axis=0) > 1e-3, coefficients, 0)


def fit(modules, unit, names):
    counts = modules.select(pl.lit(1), *names).to_numpy().astype(float)
    measured, projects = modules["measured"].to_numpy(), modules["project"].to_numpy()
    # The range comes from estimating each project by a fit to the others.
    estimated, bases = np.zeros((2, len(measured)))
    for project in set(projects):
        own = projects == project
        coefficients = solve(counts[~own], measured[~own])
        estimated[own], bases[own] = counts[own] @ coefficients, coefficients[0]
    base, *others = map(short, solve(counts, measured))
    coefficients = {name: weight for name, weight in zip(names, others, strict=True) if weight}
    low, high = ends(np.log(measured / estimated), bases / estimated, NARROWEST[unit])
    return Fit(unit, base, coefficients, low, high)


def ends(misses, base_shares, narrowest):
    """The range's factors. The usual miss grows with the share of an estimate that is work."""
    shares = np.stack([base_shares, 1 - base_shares], axis=1)
    spreads = solve(shares, np.abs(misses) + LEAST_SPREAD).clip(LEAST_SPREAD)
    spreads[1] = spreads.max()
    low, high = np.quantile(misses / (shares @ spreads), RANGE_QUANTILES)
    return (
        Factors(*map(short, np.minimum(np.exp(low * spreads), 1 / narrowest))),
        Factors(*map(short, np.maximum(np.exp(high * spreads), narrowest))),
    )


def short(number):
    return float(f"{number:.4g}")


def errors(modules, model, scale):
    """The cells of one row of the tables in docs/costs.md."""
    low, value, high = (bound * scale for bound in model.bounds(model.work))
    measured = pl.col("measured")
    error, holds = (value / measured - 1).abs(), measured.is_between(low, high)
    is_costly = measured >= measured.quantile(0.9)
    shares = modules.select(
        median=error.median(),
        ninetieth=error.quantile(0.9),
        holds=holds.mean(),
        costly_median=error.filter(is_costly).median(),
        costly_holds=holds.filter(is_costly).mean(),
    )
    return [modules.height, *(f"{share:.1%}" for share in shares.row(0))]


def measured_modules(runs, measurements):
    """For each tool and measure that was measured, the modules' counts and `measured`."""
    found = {}
    for tool, measures in MEASURES.items():
        counts = pl.concat(predictors(run.table, tool) for run in runs).filter("exact").collect()
        rows = counts.join(measurements.filter(tool=tool).drop_nulls(), on="key").sort("key")
        for measure in measures if rows.height else ():
            column = pl.col("seconds" if measure.endswith("seconds") else measure)
            found[tool, measure] = rows.with_columns(measured=column.cast(float), project=PROJECT)
    return found


def refit(modules):
    model = load_model()  # A tool that was not measured keeps its fit.
    for (tool, measure), rows in modules.items():
        unit = measure.rpartition("_")[2]
        model[tool][measure] = fit(rows.remove(IS_HELD_OUT), unit, MEASURES[tool][measure])
        print(f"{tool} {measure}: fitted to {rows.remove(IS_HELD_OUT).height} modules")
    MODEL_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(model)) + b"\n")


def machine_scale(modules):
    """The median of measured over estimated seconds."""
    model = load_model()
    ratios = [
        rows.select(ratio=pl.col("measured") / (fit.base + fit.work))
        for (tool, measure), rows in modules.items()
        if (fit := model[tool][measure]).unit == "seconds"
    ]
    return round(pl.concat(ratios)["ratio"].median(), 2)


def main(measurements, corpora, *, is_check):
    with tempfile.TemporaryDirectory() as scratch:
        runs = [
            scan(corpus, f"{scratch}/{number}", workers=1, graphs=False)
            for number, corpus in enumerate(corpora)
        ]
        modules = measured_modules(runs, pl.read_csv(measurements, infer_schema_length=None))
    if not modules:
        sys.exit(f"{measurements} has no figures for any module of these corpora")
    if not is_check:
        refit(modules)
        modules = {key: rows.filter(IS_HELD_OUT) for key, rows in modules.items()}
    model, scale = load_model(), machine_scale(modules) if is_check else 1
    print(f"machine_scale = {scale}\n")
    print("| Tool | Measure | Modules | Median | 90th | In range | Costly: median | In range |")
    for (tool, measure), rows in modules.items():
        own = model[tool][measure]
        cells = errors(rows, own, scale if own.unit == "seconds" else 1)
        print(f"| `{tool}` | `{measure}`", *cells, sep=" | ", end=" |\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurements")
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    main(options.measurements, options.corpus, is_check=options.check)
