"""Time and memory to load a made-up file of the full CausalRivers shape, twice, beside pandas.

Usage: python benchmarks/causalrivers.py. It writes about 700 MB to a temporary folder, and needs networkx. The exit
status is 1 if a load takes over 4 GB, if the second is not far quicker than pandas, or if the two disagree.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import pyarrow
from pyarrow.csv import WriteOptions, write_csv

GAUGES = 666
TIMES = pd.date_range("2019-01-01", "2023-12-31 23:45", freq="15min")
MOST_GIGABYTES = 4
LEAST_SPEED_UP = 4

# Each prints the mean of gauge 0, and runs in a process of its own.
OURS = """
import controlarm as ca
replicates = ca.load_data("causalrivers-east")
result = next(each.x[:, each.names.index("0")].mean() for each in replicates if "0" in each.names), len(replicates)
"""
PANDAS = """
import os, pandas as pd
path = os.environ["CONTROLARM_DATA"] + "/causalrivers/rivers_ts_east_germany.csv"
result = pd.read_csv(path, index_col=0, parse_dates=True).resample("6h").mean()["0"].mean(), 0
"""
REPORT = """
import json, re, time
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e9
print(json.dumps([*result, time.process_time(), peak]))
"""


def write(folder: Path) -> Path:
    """Gauges 0 to 4 are a river of their own, with only single values missing. The others also fail for weeks."""
    rng, graph = np.random.default_rng(0), networkx.DiGraph()
    graph.add_edges_from(
        (k, k - 1 if k < 5 else int(rng.integers(max(k - 6, 5), k))) for k in range(1, GAUGES) if k != 5
    )
    folder.mkdir()
    (folder / "rivers_east_germany.p").write_bytes(pickle.dumps(graph))
    path = folder / "rivers_ts_east_germany.csv"
    with path.open("wb") as file:
        file.write(",".join(["datetime", *map(str, range(GAUGES))]).encode() + b"\n")
        for rows in np.array_split(np.arange(len(TIMES)), 40):
            flows = rng.integers(1, 3000, (GAUGES, len(rows))) / 100
            gaps = rng.random(flows.shape, np.float32) < 0.01
            gaps[5:][rng.random(GAUGES - 5) < 0.05] = True
            columns = {str(k): pyarrow.array(flows[k], mask=gaps[k]) for k in range(GAUGES)}
            block = pyarrow.table({"datetime": TIMES[rows].as_unit("s"), **columns})
            write_csv(block, file, WriteOptions(include_header=False))
    return path


def main() -> int:
    with tempfile.TemporaryDirectory() as home:
        path = write(Path(home, "causalrivers"))
        print(f"{len(TIMES):,} rows of {GAUGES} gauges, {path.stat().st_size / 1e6:,.0f} MB", flush=True)
        found = {}
        for name, code in {"first load": OURS, "second load": OURS, "pandas": PANDAS}.items():
            environment = {**os.environ, "CONTROLARM_DATA": home, "XDG_CACHE_HOME": home}
            printed = subprocess.check_output([sys.executable, "-c", code + REPORT], env=environment)
            mean, replicates, seconds, gigabytes = found[name] = json.loads(printed)
            print(
                f"{name:12}{seconds:6.1f} CPU s{gigabytes:6.2f} GB  mean {mean:.6f}  {replicates} replicates",
                flush=True,
            )
    first, second, peer = found.values()
    agree = np.allclose([first[0], second[0]], peer[0], rtol=1e-9)
    return int(not agree or max(first[3], second[3]) > MOST_GIGABYTES or peer[2] < LEAST_SPEED_UP * second[2])


if __name__ == "__main__":
    sys.exit(main())
