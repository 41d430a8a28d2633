"""Real data by its name or its card. A new data set is a card in `shipped/`, and an entry in `published.py`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from controlarm.core.errors import InputError, unknown
from controlarm.core.scores import constant_note
from controlarm.core.series import Series
from controlarm.core.text import without_home
from controlarm.read.limits import check_size
from controlarm.read.options import ReadOptions
from controlarm.read.table import Observed, multiples_note
from controlarm.scenarios.real.cards import Card, CardFiles, load_card, shipped_card
from controlarm.scenarios.real.cutting import own_data, read_for, replicates_of
from controlarm.scenarios.real.published import PUBLISHED
from controlarm.scenarios.real.publishers.files import cache_home, file_hash, reading
from controlarm.scenarios.real.replicates import NOTHING_ELSE, RealData, RealSample


class DataAbsent(InputError):
    """A data set's files are not on this machine. The message is the remedy."""


@dataclass(frozen=True, eq=False)
class DataSet:
    """A standardised series, with gaps as episodes, and its card. `hashes` has each file's SHA-256 by its name.

    `raw` is the same series in its own units.
    """

    name: str
    series: Series
    card: Card
    hashes: Mapping[str, str]
    notes: tuple[str, ...] = ()
    raw: Series | None = None


@dataclass(frozen=True)
class Holding:
    """A data set's card, and how many of its `files` are `present` in its `folder`."""

    card: Card
    folder: Path
    files: int
    present: int


def data_home() -> Path:
    """The folder that holds a folder for each data set."""
    given = os.environ.get("CONTROLARM_DATA")
    return Path(given).expanduser() if given else cache_home() / "data"


def dataset_folder(name: str) -> Path:
    if name not in PUBLISHED:
        raise unknown("data set", name, PUBLISHED)
    return data_home() / (PUBLISHED[name].folder or name)


def dataset_paths(name: str) -> list[Path]:
    """Where the files of a published data set belong."""
    folder = dataset_folder(name)
    return [folder / file for file in PUBLISHED[name].files]


def list_data() -> list[Holding]:
    found = {name: dataset_paths(name) for name in PUBLISHED}
    return [
        Holding(shipped_card(name), dataset_folder(name), len(paths), sum(path.is_file() for path in paths))
        for name, paths in found.items()
    ]


def names_real_data(name: str) -> bool:
    return name in PUBLISHED or name.lower().endswith(".toml")


def load_data(name: str | os.PathLike[str]) -> list[RealSample]:
    """The replicates of a real data set, in their own order and units. A single series is a list of one.

    Args:
        name: A name from `controlarm data list`, such as "danube", or the path of a card that names its files.

    Each replicate has `x`, `(time, variable)`; the variables' `names`; `truth`, which indexes like a `(cause, effect)`
    array of edges; and a `label`, such as "1960". Where rows are missing, `series.episode` changes at each gap.
    """
    if not isinstance(name, str | os.PathLike):
        raise InputError(f'load_data takes a name, such as "danube", or the path of a card, not {type(name).__name__}.')
    return list(load_real(os.fspath(name)))


def load_real(name: str) -> RealData:
    """A published data set, or the files of the card at this path, as replicates in their own units."""
    if name in PUBLISHED:
        data, paths = _published(name)
        if isinstance(data, Observed):
            data = replicates_of({name: data.series}, shipped_card(name), NOTHING_ELSE, data.notes)
    elif names_real_data(name):
        card, files = card_with_files(name)
        _require_edges(card, name)
        paths = files.paths()
        data = own_data(card, files, paths)
    else:
        raise InputError(f"{unknown('data set', name, PUBLISHED)} Or give the path of a .toml card.")
    return replace(data, hashes=hashes_of(paths), builtin=name in PUBLISHED)


def card_with_files(path: str) -> tuple[Card, CardFiles]:
    card = load_card(path)
    if card.files is None:
        raise InputError(f'{path} does not say where its data is. Above its first edge, write files = ["flows.csv"].')
    return card, card.files


def load_dataset(name: str) -> DataSet:
    """A published data set that is one series, preprocessed as its card says."""
    observed, paths = _published(name)
    assert isinstance(observed, Observed)
    return _dataset(observed, shipped_card(name), paths)


def user_dataset(
    files: Sequence[str | os.PathLike[str]], card_path: str | os.PathLike[str], options: ReadOptions
) -> DataSet:
    """A user's files with their card, as one series. The card's own files are read as it says, but for `options`."""
    card = load_card(card_path)
    if card.recordings:
        raise InputError(f"{card_path} has a graph for each [[recording]], so give it to --scenario, without --data.")
    _require_edges(card, card_path)
    paths = [Path(file).expanduser() for file in files]
    if card.files and card.files.include(paths):
        options = replace(card.files.read, **options.given)
    return _dataset(read_for(card, paths, options).observed(), card, paths)


def hashes_of(paths: Sequence[Path]) -> dict[str, str]:
    distinct = len({path.name for path in paths}) == len(paths)
    return {path.name if distinct else str(path): file_hash(path) for path in paths}


def _published(name: str) -> tuple[Observed | RealData, list[Path]]:
    paths = dataset_paths(name)
    if absent := [path for path in paths if not path.is_file()]:
        what = "data" if len(absent) == len(paths) else f"file {absent[0].name}"
        raise DataAbsent(
            f"The {name} {what} is not in {without_home(str(dataset_folder(name)))}. "
            f"Run `controlarm data fetch {name}`, or point CONTROLARM_DATA at a folder that holds it."
        )
    if PUBLISHED[name].exact:
        for path, pinned in zip(paths, PUBLISHED[name].files.values(), strict=True):
            with reading(path, name):
                if file_hash(path) != pinned:
                    raise ValueError("it was cut off or changed, as its hash is not the pinned one")
    return PUBLISHED[name].load(paths, shipped_card(name)), paths


def _require_edges(card: Card, path: str | os.PathLike[str]) -> None:
    if not card.has_edges:
        raise InputError(f"{path} lists no edge, so there is nothing to score against. Add an [[edge]] table.")


def _dataset(observed: Observed, card: Card, paths: Sequence[Path]) -> DataSet:
    check_size(observed.series, card.max_lag)
    series, _ = observed.standardised()
    notes = observed.notes + constant_note(series.names, series.varying) + multiples_note(series)
    return DataSet(card.name, series, card, hashes_of(paths), notes, observed.series)
