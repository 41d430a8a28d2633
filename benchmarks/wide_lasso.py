"""The tuned Lasso at K 200, T 5,000 and lag 3, beside the first release's: CPU time on one thread, taking turns.

Usage: python benchmarks/wide_lasso.py. The exit status is 1 if the scores differ, or it is under 5 times as fast.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import release
from timing import duration
from var3 import var3

ROUNDS, TARGET = 3, 5
FIT = """
import sys, time, numpy as np, threadpoolctl, controlarm as ca
x = np.load(sys.argv[1])
ca.discover(x[:500, :20], "lasso", 3)
with threadpoolctl.threadpool_limits(1):
    start = time.process_time()
    values = ca.discover(x, "lasso", 3).values
    print(time.process_time() - start)
np.save(sys.argv[2], values)
"""


def main(folder: Path) -> int:
    np.save(folder / "x.npy", var3(200, 5000))
    versions = {"now.npy": os.environ, "released.npy": release.environment(folder)}

    def seconds(name: str) -> float:
        command = [sys.executable, "-c", FIT, folder / "x.npy", folder / name]
        return float(subprocess.check_output(command, env=versions[name]))

    now, before = np.median([[seconds(name) for name in versions] for _ in range(ROUNDS)], axis=0)
    difference = np.abs(np.load(folder / "now.npy") - np.load(folder / "released.npy")).max()
    print(f"{duration(now)}, and {duration(before)} in {release.RELEASE}: {before / now:.1f}× (target {TARGET}×).")
    print(f"The scores differ by at most {difference:.0e}.")
    return 0 if before >= TARGET * now and difference < 1e-8 else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
