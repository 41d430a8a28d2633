"""The table of real data sets, and a user's own. A new one is a card in `shipped/`, and an entry here."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from controlarm.core.errors import InputError, unknown
from controlarm.core.scores import constant_note
from controlarm.core.series import Series
from controlarm.files.disk import read_bytes
from controlarm.files.limits import check_size
from controlarm.files.options import ReadOptions
from controlarm.files.prepare import Observed, multiples_note
from controlarm.scenarios.real.cards import Card, load_card, shipped_card
from controlarm.scenarios.real.published import PUBLISHED


class DataAbsent(InputError):
    """A data set's files are not on this machine. The message is the remedy."""


@dataclass(frozen=True, eq=False)
class DataSet:
    """A standardised series, with gaps as episodes, and its card. `hashes` has each file's SHA-256 by its name."""

    name: str
    series: Series
    card: Card
    hashes: Mapping[str, str]
    notes: tuple[str, ...] = ()


def data_home() -> Path:
    """The folder that holds a folder for each data set."""
    if given := os.environ.get("CONTROLARM_DATA"):
        return Path(given).expanduser()
    import pooch

    return Path(pooch.os_cache("controlarm")) / "data"


def dataset_paths(name: str) -> list[Path]:
    """Where the files of a published data set belong."""
    if name not in PUBLISHED:
        raise unknown("data set", name, PUBLISHED)
    return [data_home() / name / file for file in PUBLISHED[name].files]


def load_dataset(name: str) -> DataSet:
    """A published data set, preprocessed as its card says."""
    paths = dataset_paths(name)
    if absent := [path for path in paths if not path.is_file()]:
        what = "data" if len(absent) == len(paths) else f"file {absent[0].name}"
        raise DataAbsent(
            f"The {name} {what} is not in {paths[0].parent}. Run `controlarm data fetch {name}`, "
            "or point CONTROLARM_DATA at a folder that holds it."
        )
    card = shipped_card(name)
    return _dataset(PUBLISHED[name].load(paths, card.variables), card, paths)


def user_dataset(
    files: Sequence[str | os.PathLike[str]], card_path: str | os.PathLike[str], options: ReadOptions
) -> DataSet:
    """A user's files with their card. Where the card lists its variables, those are the columns used."""
    from controlarm.files.reader.read import read_files
    from controlarm.files.reader.sheet import UnknownColumn

    card = load_card(card_path)
    if not card.edges:
        raise InputError(f"{card_path} lists no edge, so there is nothing to score against. Add an [[edge]] table.")
    try:
        observed = read_files(files, replace(options, columns=options.columns or card.variables))
    except UnknownColumn as error:
        raise error if options.columns else InputError(f'card "{card.name}" does not fit {error}') from None
    card.check_names(observed.series.names)
    return _dataset(observed, card, [Path(file) for file in files])


def file_hash(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()


def _dataset(observed: Observed, card: Card, paths: Sequence[Path]) -> DataSet:
    check_size(observed.series, card.max_lag)
    series, _ = observed.standardised()
    distinct = len({path.name for path in paths}) == len(paths)
    hashes = {path.name if distinct else str(path): file_hash(path) for path in paths}
    notes = observed.notes + constant_note(series.names, series.varying) + multiples_note(series)
    return DataSet(card.name, series, card, hashes, notes)
