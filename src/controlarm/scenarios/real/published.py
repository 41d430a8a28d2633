"""The published data sets: their files, where they come from, and how each is preprocessed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from controlarm.core.errors import InputError
from controlarm.files.options import ReadOptions
from controlarm.files.prepare import Observed

CLIMATE_START = "1960-01-01"
FINANCE_DAYS = ("2018-06-19", "2025-12-30")


@dataclass(frozen=True)
class Published:
    """`files` has each file's SHA-256, or None where the publisher revises it. With no `url`, yfinance supplies it."""

    files: Mapping[str, str | None]
    url: str | None
    load: Callable[[Sequence[Path], tuple[str, ...]], Observed]


def _climate(paths: Sequence[Path], names: tuple[str, ...]) -> Observed:
    from controlarm.files.reader.combine import join
    from controlarm.files.reader.read import read_table

    table = join([replace(read_table(path), names=(name,)) for path, name in zip(paths, names, strict=True)])
    return table.between(CLIMATE_START).observed()


def _finance(paths: Sequence[Path], names: tuple[str, ...]) -> Observed:
    from controlarm.files.reader.read import read_table

    closes = read_table(paths[0], ReadOptions(columns=names)).between(*FINANCE_DAYS)
    if (closes.values <= 0).any():
        raise InputError(f"{paths[0]} holds a price that is not positive. Run `controlarm data fetch finance` again.")
    returns = np.diff(np.log(closes.values), axis=0)
    returns[closes.timeline().after_gap[1:]] = np.nan  # A return over a gap is not a daily one.
    return replace(closes.take(slice(1, None)), values=returns).observed()


def _rivers(paths: Sequence[Path], names: tuple[str, ...]) -> Observed:
    from controlarm.files.reader.combine import join
    from controlarm.files.reader.read import read_table

    means = [read_table(path, ReadOptions(columns=("Mittelwert",))) for path in paths]
    return join([replace(table, names=(name,)) for table, name in zip(means, names, strict=True)]).observed()


# Where a data set has a file for each variable, the files are in the order of its card's variables.
PUBLISHED = {
    "climate": Published(
        dict.fromkeys(["nina34.data", "nao.data", "pdo.data", "amon.us.data", "soi.data", "pna.data"]),
        "https://psl.noaa.gov/data/correlation/",
        _climate,
    ),
    "finance": Published({"sector_etfs.csv": None}, None, _finance),
    "rivers": Published(
        {
            "data_kempten.csv": "b8c6292a92b35499c261d6e8704a462adc59a37c1b1cf56d4202536a7fa00445",
            "data_dillingen.csv": "d9e3e3028477051836e480177f42d2d5fb3bd668b657e1b3c9a6e79ba3f00a7d",
            "data_lenggries.csv": "ceef9aced1b5ccdc20e0c56e4b6ad18940ffc145b1e4fba8281d94535935f92f",
        },
        "https://raw.githubusercontent.com/jakobrunge/tigramite/e3fad615b528dcf95d9e10771a3747a338f24225/"
        "neurips2020/river_discharge_data/",
        _rivers,
    ),
}
