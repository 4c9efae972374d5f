"""Scan a corpus on a Dask cluster that is already running.

    python jobs/existing_scheduler.py tcp://scheduler:8786 /shared/corpus -o /shared/run

`bcsurvey scan --scheduler` does the same. Start from this script when the client needs more than
an address, such as TLS certificates, or when the scan is one step of a larger job.
"""

import argparse
import logging
from pathlib import Path

from distributed import Client

import bcsurvey

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("scheduler", help="its address")
parser.add_argument("inputs", nargs="+", help="paths or URLs that every worker can read")
parser.add_argument("-o", "--output", required=True, help="a folder or URL that all can write")
parser.add_argument("--config", default=Path(__file__).parent / "../configs/cluster.toml")
parser.add_argument("--label")
options = parser.parse_args()
logging.basicConfig(format="%(message)s")
logging.getLogger("bcsurvey").setLevel(logging.INFO)

with Client(options.scheduler) as client:
    run = bcsurvey.scan(
        options.inputs, options.output, client, config=options.config, label=options.label
    )
print(run)
