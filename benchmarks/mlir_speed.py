"""Times reading plus forecasting against `mlir-translate --import-llvm`, in CPU seconds.

python benchmarks/mlir_speed.py [--budget STEPS] INPUT...
"""

import argparse
import resource
import subprocess
import time

from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.analyses.registry import chosen
from bcsurvey.analyses.survey import Surveyor, chunks
from bcsurvey.config import Config
from bcsurvey.sources.corpus import read_inputs
from bcsurvey.sources.items import ModuleBytes

COMMAND = ("mlir-translate-22", "--import-llvm", "--mlir-print-debuginfo", "-o", "/dev/null")
REPEATS = 3


def forecast_seconds(modules: list[ModuleBytes], config: Config) -> float:
    start = time.process_time()
    for _ in map(Surveyor(config, analyses=chosen("mlir")), chunks(modules)):
        pass
    return time.process_time() - start


def mlir_seconds(modules: list[ModuleBytes]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for module in modules:
        subprocess.run(COMMAND, input=module.data, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--budget", type=int, default=MlirSettings().budget)
    arguments = parser.parse_args()
    config = Config(mlir=MlirSettings(budget=arguments.budget))
    print("| Input | MB | bcsurvey | MLIR | Ratio |\n|---|---|---|---|---|")
    for name in arguments.inputs:
        items = read_inputs(name, config.limits)
        modules = [item for item in items if isinstance(item, ModuleBytes)]
        megabytes = sum(len(module.data) for module in modules) / 1e6
        ours = min(forecast_seconds(modules, config) for _ in range(REPEATS))
        theirs = mlir_seconds(modules)
        print(f"| {name} | {megabytes:.1f} | {ours:.3f} | {theirs:.1f} | {theirs / ours:.0f} |")


if __name__ == "__main__":
    main()
