"""The reader's time and memory as files grow tenfold, beside pandas, and how fast a file past a limit is refused.

Usage: python benchmarks/reading.py. The exit status is 1 if growth is far from linear or a refusal is slow.
Refusals are timed against the start-up of the last release's command.
"""

import gzip
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import release
import xarray as xr
from scipy.io import savemat
from targets import Table, times
from timing import duration

from controlarm.read import limits
from controlarm.read.files import read_files

VARIABLES = 10
MOST_GROWTH = 15
MOST_START_UP, MOST_REFUSAL = 1.1, 1.6  # in the last release's start-ups
REFUSAL_BYTES, REFUSAL_SECONDS = 1_500_000_000, 20  # the caps on a process that must refuse

GERMAN = {"sep": ";", "decimal": ","}
# name: (rows of the usual size, how pandas writes it, how pandas or xarray reads it when told everything)
FORMS = {
    "plain.csv": (50_000, pd.DataFrame.to_csv, lambda path: pd.read_csv(path, parse_dates=[0])),
    "german.csv": (
        50_000,
        lambda frame, path: frame.to_csv(path, date_format="%d.%m.%Y %H:%M", **GERMAN),
        lambda path: pd.read_csv(path, parse_dates=[0], date_format="%d.%m.%Y %H:%M", **GERMAN),
    ),
    "quoted.csv": (
        50_000,
        lambda frame, path: frame.to_csv(path, quoting=1),
        lambda path: pd.read_csv(path, parse_dates=[0]),
    ),
    "long.csv": (
        10_000,
        lambda frame, path: frame.melt(ignore_index=False).to_csv(path),
        lambda path: pd.read_csv(path, parse_dates=[0]).pivot(index="time", columns="variable", values="value"),
    ),
    "series.nc": (
        50_000,
        lambda frame, path: frame.to_xarray().to_netcdf(path, engine="h5netcdf"),
        lambda path: xr.load_dataset(path, engine="h5netcdf").to_dataframe(),
    ),
    "table.parquet": (200_000, pd.DataFrame.to_parquet, pd.read_parquet),
    "book.xlsx": (2_000, pd.DataFrame.to_excel, pd.read_excel),
}


def write(path: Path, rows: int) -> Path:
    hours = pd.date_range("1960-01-01", periods=rows, freq="10min", name="time")
    x = np.random.default_rng(0).normal(size=(rows, VARIABLES)).round(4)
    path.parent.mkdir(exist_ok=True)
    FORMS[path.name][1](pd.DataFrame(x, hours, [f"v{k}" for k in range(VARIABLES)]), path)
    return path


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage starts from the parent's peak.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def own_seconds() -> float:
    """Without the system's time, which is mostly the handing out of fresh memory, and varies threefold between runs."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_utime


def measure_here(tiny: Path, path: Path) -> None:
    """CPU seconds, and growth of the peak, after a tiny file has paid for the imports."""
    read_files([tiny])
    before, start = peak_megabytes(), own_seconds()
    read_files([path])
    seconds, memory, start = own_seconds() - start, peak_megabytes() - before, own_seconds()
    FORMS[path.name][2](path)
    print(json.dumps([seconds, memory, own_seconds() - start]))


def measure(tiny: Path, path: Path) -> list[float]:
    return json.loads(subprocess.run([sys.executable, __file__, tiny, path], capture_output=True, check=True).stdout)


def growth(folder: Path) -> bool:
    print(f"{'file':14}{'rows':>10}{'MB':>6}{'CPU s':>8}{'× time':>8}{'peak MB':>9}{'× memory':>10}{'÷ peer':>10}")
    linear = True
    for name, (rows, *_) in FORMS.items():
        tiny = write(folder / "tiny" / name, 100)
        small = measure(tiny, write(folder / name, rows))
        seconds, memory, peer = measure(tiny, write(folder / name, 10 * rows))
        slower, larger, size = seconds / small[0], memory / max(small[1], 1), (folder / name).stat().st_size / 1e6
        print(
            f"{name:14}{10 * rows:10,}{size:6.0f}{seconds:8.2f}{slower:8.1f}{memory:9.0f}{larger:10.1f}"
            f"{seconds / peer:10.1f}"
        )
        linear &= max(slower, larger) <= MOST_GROWTH
    return linear


def write_too_large(folder: Path) -> list[str]:
    """Files past a limit. Those past the one on cells take under a megabyte."""
    with (folder / "large.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    x = np.random.default_rng(0).normal(size=(30, limits.MAX_VARIABLES + 1))
    (folder / "2001-variables.csv").write_text(
        pd.DataFrame(x).to_csv(header=False, index=False, float_format="%.2f") * 100
    )
    zeros = np.zeros((15_000_000, 4), np.int8)
    np.savez_compressed(folder / "int8.npz", zeros)
    savemat(folder / "struct.mat", {"s": {"x": zeros}}, do_compression=True)
    with h5py.File(folder / "coordinate.nc", "w") as file:
        clock = file.create_dataset("time", (10**9,), "f8", compression="gzip")
        clock.make_scale()
        file.create_dataset("a", clock.shape, "i1", compression="gzip").dims[0].attach_scale(clock)
    pq.write_table(pa.table({name: np.zeros(len(zeros), bool) for name in "abcd"}), folder / "bits.parquet")
    texts = pa.DictionaryArray.from_arrays(zeros[:1_000_000, 0].copy(), ["x" * 10_000])
    pq.write_table(pa.table({"a": texts}), folder / "texts.parquet", store_schema=False)
    (folder / "digits.csv.gz").write_bytes(gzip.compress(b"1,2,3,4\n" * len(zeros), 1))
    return [path.name for path in folder.iterdir()]


def capped() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (REFUSAL_BYTES, REFUSAL_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (REFUSAL_SECONDS, REFUSAL_SECONDS))


def refusal_seconds(folder: Path, *arguments: str, environment: dict[str, str] | None = None) -> float:
    start, command = sum(os.times()[2:4]), [sys.executable, "-m", "controlarm", "discover", *arguments]
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, preexec_fn=capped)
    if ended.returncode != 2 or "limit" not in ended.stderr:
        sys.exit(f"{' '.join(arguments)} was not refused as past a limit: status {ended.returncode}. {ended.stderr}")
    return sum(os.times()[2:4]) - start


def refusals(folder: Path) -> bool:
    """Start-up is the time to refuse a lag that is too long, with a tiny file."""
    folder.mkdir()
    names, starts, seconds = sorted(write_too_large(folder)), [], {}
    lag = write(folder / "plain.csv", 100).name, "--max-lag", "5000"
    for number, name in enumerate(names):
        if number % 2 == 0:
            starts.append([refusal_seconds(folder, *lag, environment=each) for each in (None, release.environment())])
        seconds[name] = refusal_seconds(folder, name)
        print(f"{name:20} is refused after {seconds[name]:.2f} CPU s", flush=True)
    now, before = map(statistics.median, zip(*starts, strict=True))
    worst = max(seconds, key=seconds.get)  # The greatest of eight single times is biased upwards, so it is taken again.
    slowest = statistics.median([seconds[worst], refusal_seconds(folder, worst), refusal_seconds(folder, worst)])
    table = Table("speed-refusals", "Work", "Time", "Beside", "Ratio", "Ceiling")
    for work, taken, most in (
        ("Starting `discover`", now, MOST_START_UP),
        ("The slowest refusal of a file", slowest, MOST_REFUSAL),
    ):
        beside = f"starting release {release.LAST}"
        table.add(work, duration(taken), beside, times(taken / before), times(most), met=taken <= most * before)
    return table.finish()


if __name__ == "__main__":
    if sys.argv[1:]:
        measure_here(*map(Path, sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not all([growth(Path(scratch)), refusals(Path(scratch) / "refused")]))
