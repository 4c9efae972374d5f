"""Scan a corpus on SLURM workers, which are submitted for the scan and cancelled after it.

    python jobs/slurm.py /shared/corpus -o /shared/run --jobs 8 --queue batch --interface ib0

It needs `bcsurvey[slurm]`, in an environment that the compute nodes share. Run it again if it is
stopped: the scan resumes.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

from distributed import Client

import bcsurvey

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("inputs", nargs="+", help="paths or URLs that every node can read")
parser.add_argument("-o", "--output", required=True, help="a folder or URL that all can write")
parser.add_argument("--config", default=Path(__file__).parent / "../configs/cluster.toml")
parser.add_argument("--label")
parser.add_argument("--no-graphs", action="store_true", help="store results only")
parser.add_argument("--jobs", type=int, default=4, help="SLURM jobs at a time")
parser.add_argument("--cores", type=int, default=8, help="for each job")
parser.add_argument("--gigabytes", type=int, default=2, help="of memory, for each core")
parser.add_argument("--walltime", default="01:00:00")
parser.add_argument("--queue")
parser.add_argument("--account")
parser.add_argument("--interface", help="the network between the nodes, such as ib0")
options = parser.parse_args()
logging.basicConfig(format="%(message)s")
logging.getLogger("bcsurvey").setLevel(logging.INFO)

try:
    from dask_jobqueue import SLURMCluster
except ImportError:
    sys.exit("This needs dask-jobqueue: pip install 'bcsurvey[slurm]'")

# Whoever reaches a Dask port can run code as you, so the cluster gets TLS keys of its own. The
# nodes read them from a private folder in the current one.
with (
    tempfile.TemporaryDirectory(prefix=".bcsurvey-keys-", dir=Path.cwd()) as keys,
    SLURMCluster(
        queue=options.queue,
        account=options.account,
        walltime=options.walltime,
        interface=options.interface,
        cores=options.cores,
        memory=f"{options.cores * options.gigabytes}GiB",
        processes=1,  # Each of a worker's threads drives a process of its own.
        security=True,
        shared_temp_directory=keys,
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    ) as cluster,
    Client(cluster) as client,
):
    cluster.adapt(minimum_jobs=options.jobs, maximum_jobs=options.jobs)  # Replaces jobs that end.
    run = bcsurvey.scan(
        options.inputs,
        options.output,
        client,
        config=options.config,
        label=options.label,
        graphs=not options.no_graphs,
    )
print(run)
