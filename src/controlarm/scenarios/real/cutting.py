"""Reading a card's files, and cutting tables into replicates: by year, by episode, by file or by subgraph."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from controlarm.core.arrays import Indices, Mask
from controlarm.core.errors import InputError
from controlarm.core.series import Series
from controlarm.core.text import count, listing
from controlarm.read.codes import describe_codes
from controlarm.read.options import ReadOptions
from controlarm.read.table import Observed, RawTable, cut_at_gaps
from controlarm.scenarios.real.cards import Card, CardFiles
from controlarm.scenarios.real.readings import readings
from controlarm.scenarios.real.replicates import NOTHING_ELSE, RealData, windows_needed

Pieces = Mapping[str, Series | None]  # by label; None for one without a complete row
_LABELS_SHOWN = 5
_GENERALISES_OVER = {
    "years": "other years of these variables",
    "recordings": "other recordings of this system",
    "episodes": "other episodes of this system",
    "subgraphs": "other parts of this network",
}


class TooShort(InputError):
    """No replicate has rows enough."""


class LikelyCode(InputError):
    """Some values may stand for "not measured", and nothing says whether they do."""


def own_data(card: Card, files: CardFiles, paths: Sequence[Path]) -> RealData:
    if card.recordings:
        return _own_recordings(card)
    pieces, notes = _own_pieces(card, files, paths)
    return replicates_of(pieces, card, _GENERALISES_OVER.get(files.replicates, NOTHING_ELSE), notes)


def _own_recordings(card: Card) -> RealData:
    recordings, tables = [], []
    for own in card.recordings:
        assert own.files
        try:
            tables.append(read_for(own, own.files.paths(), own.files.read))
            if (series := piece(tables[-1])) is None:
                raise InputError("none of its rows is complete. Leave the columns with most gaps out of its variables.")
        except InputError as error:
            raise type(error)(f'recording "{own.name}" of {card.name}: {error}') from None
        recordings.append((own, series))
    return RealData.of_recordings(card, recordings, _GENERALISES_OVER["recordings"], _notes(tables))


def _own_pieces(card: Card, files: CardFiles, paths: Sequence[Path]) -> tuple[Pieces, tuple[str, ...]]:
    """The replicates' series by their labels, and what the reader understood."""
    if files.replicates == "recordings":
        tables = {str(path): read_for(card, [path], files.read) for path in paths}
        labels = [path.name for path in paths] if len({path.name for path in paths}) == len(paths) else list(tables)
        return dict(zip(labels, map(piece, tables.values()), strict=True)), _notes(tables.values())
    table = read_for(card, paths, files.read)
    match files.replicates:
        case "years":
            return by_years(table), _notes([table])
        case "episodes":
            return by_episodes(table), _notes([table])
        case "subgraphs":
            return by_subgraphs(table, card, files.subgraph_size), _notes([table])
    return {card.name: piece(table)}, table.observed().notes


def read_for(card: Card, paths: Sequence[Path], options: ReadOptions) -> RawTable:
    """Where the card lists its variables, those are the columns used."""
    from controlarm.read.files import read_raw_files
    from controlarm.read.sheet import UnknownColumn

    try:
        table = read_raw_files(paths, replace(options, columns=options.columns or card.variables), True)
    except UnknownColumn as error:
        raise error if options.columns else InputError(f'card "{card.name}" does not fit {error}') from None
    card.check_names(table.names)
    # Left in, a code makes edges of its own. But a clamp or a set point looks the same, so only the user can say.
    if not options.missing and table.codes:
        marks = ", ".join(dict.fromkeys(f"{code.value:.12g}" for code in table.codes))
        raise LikelyCode(
            f"{listing(map(str, paths[:3]))}: {describe_codes(table.codes, table.names)} may be a code for a missing "
            f"value. If it is, write read = {{ missing = [{marks}] }} on the files' card; if it was measured, "
            f'missing = "none". With --data, the flag is --missing.'
        )
    return table


def _notes(tables: Collection[RawTable]) -> tuple[str, ...]:
    notes = [note for table in tables for note in table.notes or ()]
    notes += [
        f"Likely a code for a missing value, but used as measured: {describe_codes(table.codes, table.names)}."
        for table in tables
        if table.codes
    ]
    if missing := sum(int(np.isnan(table.values).sum()) for table in tables):
        notes.append(f"{count(missing, 'missing value')}: a replicate skips such rows, and no lag window crosses one.")
    return tuple(dict.fromkeys(notes))


def by_years(table: RawTable) -> Pieces:
    if table.time is None or table.time.dtype.kind != "M":
        raise InputError('replicates = "years" needs a column of dates. Name it, as in read = { time = "date" }.')
    years = table.time.astype("datetime64[Y]")
    return {str(year): piece(table, np.flatnonzero(years == year)) for year in np.unique(years)}


def by_episodes(table: RawTable) -> Pieces:
    labels = np.zeros(len(table.values)) if table.recording is None else table.recording
    rows = np.split(np.arange(len(labels)), np.flatnonzero(np.diff(labels)) + 1)
    return {f"episode {number}": piece(table, own) for number, own in enumerate(rows, 1)}


def by_subgraphs(table: RawTable, card: Card, size: int) -> Pieces:
    groups = disjoint_subgraphs(readings(card, table.names)[0].truth.edges, size) if card.edges else []
    if not groups:
        raise InputError(f"the card's edges connect no {size} variables. Lower subgraph_size, or add edges.")
    return {", ".join(table.names[k] for k in group): piece(table, columns=group) for group in groups}


def piece(
    table: RawTable, rows: Indices | slice = slice(None), columns: Indices | slice = slice(None)
) -> Series | None:
    """The complete rows among these, cut at gaps. A gap in another column costs nothing."""
    values = table.values[rows][:, columns]
    if np.isnan(values).any(axis=1).all():
        return None
    recording = None if table.recording is None else table.recording[rows]
    after_gap = None if table.after_gap is None else table.after_gap[rows]
    names = tuple(np.array(table.names, dtype=object)[columns])
    return on_one_level(cut_at_gaps(values, names, recording, after_gap))


def on_one_level(observed: Observed) -> Series:
    """The series with each recording moved to the common mean, since a difference in level would look like a link."""
    if observed.recording is None:
        return observed.series
    standardised, scale = observed.standardised()
    return replace(standardised, x=standardised.x * scale + observed.series.x.mean(axis=0))


def replicates_of(pieces: Pieces, card: Card, generalises_over: str, notes: tuple[str, ...] = ()) -> RealData:
    """The pieces that have rows enough for every control. A note names the others.

    Where none has, they are all kept that have a lag window: an audit then refuses them, and a benchmark needn't.
    """
    kept = {label: series for label, series in pieces.items() if series and _long_enough(series, card.max_lag)}
    needs = "2 × variables × max_lag + 11 rows with a full lag window"
    if not kept:
        kept = {label: series for label, series in pieces.items() if series and len(series.windows(card.max_lag))}
        needs = "a row with a full lag window"
    if not kept:
        raise TooShort(f"No replicate of {card.name} has {needs}. Lower max_lag.")
    if short := [label for label in pieces if label not in kept]:
        more = [count(len(short) - _LABELS_SHOWN, "other")] if len(short) > _LABELS_SHOWN else []
        named = listing([*(f'"{label}"' for label in short[:_LABELS_SHOWN]), *more])
        notes += (f"Left out {named}, of {count(len(pieces), 'replicate')}: the controls need {needs}.",)
    return RealData(card, tuple(kept), list(kept.values()).__getitem__, generalises_over, notes)


def _long_enough(series: Series, max_lag: int) -> bool:
    return len(series.windows(max_lag)) >= windows_needed(series.variables, max_lag)


def disjoint_subgraphs(edges: Mask, size: int) -> list[Indices]:
    """Groups of `size` variables, with neighbours next to each other in the list. Only the graph decides them.

    Groups that overlapped would count the same data many times. A group starts at the variable with the fewest
    free neighbours, and grows by the same rule. That uses up the ends of a network first, which strands few variables.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    linked = (edges | edges.T) & ~np.eye(len(edges), dtype=bool)
    free, groups = np.ones(len(edges), bool), []
    while free.any():
        group: list[int] = []
        choices = np.flatnonzero(free)
        while len(choices) and len(group) < size:
            group.append(int(choices[(linked[choices] & free).sum(axis=1).argmin()]))
            free[group[-1]] = False
            choices = np.flatnonzero(linked[group].any(axis=0) & free)
        if len(group) == size:
            groups.append(np.sort(group))
    place = reverse_cuthill_mckee(csr_array(linked), symmetric_mode=True).argsort()
    return sorted(groups, key=lambda group: place[group].min())
