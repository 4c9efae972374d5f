"""Fits the cost model to what `measure_costs.py` measured, and tests it on other projects.

    python benchmarks/fit_costs.py MEASUREMENTS.csv CORPUS...

It rewrites the package's `model.json`, and prints the errors on the projects held out.
"""

import sys
import tempfile
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from bcsurvey.analyses.cost.model import MODEL_FILE, Fit, predictors
from bcsurvey.analyses.cost.spec import WORKLOAD
from bcsurvey.execution.scan import scan

HELD_OUT = (
    *("bzip2", "giflib", "double-conversion", "libebml", "pugixml", "lapack"),
    *("humantime", "data-encoding", "termcolor", "glob"),
)
RANGE_QUANTILES = (0.025, 0.975)  # Wider than the 80% claimed, since other projects differ more.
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
    ratios = [
        measured[own] / (counts[own] @ solve(counts[~own], measured[~own]))
        for own in (projects == project for project in set(projects))
    ]
    low, high = map(short, np.quantile(np.concatenate(ratios), RANGE_QUANTILES))
    base, *others = map(short, solve(counts, measured))
    coefficients = {name: weight for name, weight in zip(names, others, strict=True) if weight}
    return Fit(unit, base, coefficients, min(low, 1), max(high, 1))


def short(number):
    return float(f"{number:.4g}")


def errors(modules, model):
    """The cells of one row of the table in docs/costs.md."""
    estimated, measured = modules.select(model.value).to_series(), modules["measured"]
    error = (estimated / measured - 1).abs()
    is_costly = measured >= measured.quantile(0.75)
    in_range = (measured / estimated).is_between(model.low, model.high)
    shares = error.median(), error.filter(is_costly).median(), error.quantile(0.9), in_range.mean()
    return [f"{model.low:.2f} to {model.high:.2f}", *(f"{share:.1%}" for share in shares)]


def measured_modules(runs, measurements, tool):
    counts = pl.concat(predictors(run.table, tool) for run in runs).filter("exact").collect()
    own = measurements.filter(tool=tool).drop_nulls()
    return counts.join(own, on="key").with_columns(project=PROJECT).sort("key")


def main(measurements, corpora, scratch):
    runs = [
        scan(corpus, scratch / str(n), workers=1, graphs=False) for n, corpus in enumerate(corpora)
    ]
    model = {tool: {} for tool in MEASURES}
    print("| Tool | Measure | Fitted | Held out | Range | Median | Costliest | 90th | In range |")
    for tool, measures in MEASURES.items():
        modules = measured_modules(runs, measurements, tool)
        for measure, names in measures.items():
            unit = measure.rpartition("_")[2]
            column = pl.col("seconds" if unit == "seconds" else measure)
            rows = modules.with_columns(measured=column.cast(pl.Float64))
            is_held_out = pl.col("project").is_in(HELD_OUT)
            fitted, held_out = rows.remove(is_held_out), rows.filter(is_held_out)
            model[tool][measure] = fit(fitted, unit, names)
            cells = [f"`{tool}`", f"`{measure}`", fitted.height, held_out.height]
            print("", *cells, *errors(held_out, model[tool][measure]), "", sep=" | ")
    MODEL_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(model)) + b"\n")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(pl.read_csv(sys.argv[1], infer_schema_length=None), sys.argv[2:], Path(folder))
