"""Two audits that share a cache are killed at random moments. Does each resume to the report of an unbroken run?

Usage: python benchmarks/kills.py. The exit status is 1 if a report differs, or a process is left behind.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import controlarm as ca

TRIALS = 20
METHODS = ("bottleneck", f"{Path(__file__).parents[1]}/examples/pairwise_products.py:method")
AUDIT = ("--preset", "standard", "--stage", "baselines", "--scenario", "random", "--scenario", "product", "--jobs", "1")


def start(folder: Path) -> list[subprocess.Popen]:
    return [
        subprocess.Popen(
            [sys.executable, "-m", "controlarm", "audit", method, *AUDIT, "--out", folder / str(index)],
            env=os.environ | {"CONTROLARM_CACHE": str(folder / "cache")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        for index, method in enumerate(METHODS)
    ]


def finish(folder: Path) -> tuple[list[object], int]:
    """All that the two reports say, but for the times and which fits were cached; and how many were."""
    statuses = [process.wait() for process in start(folder)]
    assert not any(statuses), f"the audits ended with {statuses}"
    reports = [ca.load_run(folder / str(index)) for index in range(len(METHODS))]
    fits = [ca.load_fits(folder / str(index)).drop(columns="seconds").to_csv() for index in range(len(METHODS))]
    said = [(report.claims, report.scores, report.flags, report.sections) for report in reports]
    return [repr(said), fits], sum(report.fits.cached for report in reports)


def kill(process: subprocess.Popen, whole_group: bool) -> int:
    """How many of its workers outlive it."""
    family = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    return sum(each.status() != psutil.STATUS_ZOMBIE for each in psutil.wait_procs(family, timeout=5)[1])


def main(root: Path) -> int:
    finish(root / "compiles")
    began = time.perf_counter()
    unbroken, _ = finish(root / "unbroken")
    seconds, moments, same, left, killed, kept = time.perf_counter() - began, random.Random(0), 0, 0, 0, []
    for trial in range(TRIALS):
        processes = start(root / str(trial))
        time.sleep(moments.uniform(0.1, 0.7) * seconds)
        for process in moments.sample(processes, len(processes)):
            if process.poll() is None:
                killed, left = killed + 1, left + kill(process, whole_group=bool(trial % 2))
            time.sleep(moments.uniform(0, 0.1) * seconds)
        resumed, cached = finish(root / str(trial))
        same, kept = same + (resumed == unbroken), [*kept, cached]
    print(f"{killed} kills in {TRIALS} trials. Fits that were kept: {sorted(kept)}.")
    print(f"{same} of {TRIALS} resumed to the unbroken reports, and {left} processes were left behind.")
    return int(same < TRIALS or left > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
