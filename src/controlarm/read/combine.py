"""Several tables as one: side by side on time, or one after another."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np

from controlarm.core.errors import InputError
from controlarm.core.text import count, listing
from controlarm.read.limits import check_cells
from controlarm.read.options import ReadOptions
from controlarm.read.sheet import distinct
from controlarm.read.steps import step_flag
from controlarm.read.timeline import Zone, is_dated, spell
from controlarm.read.variables import Variables

_FEW_ROWS = 10


def combine(tables: Sequence[Variables], labels: Sequence[str], options: ReadOptions) -> Variables:
    """Files with different columns join. Those with the same are sites if they give one date different values.

    Otherwise they are pieces of one record or, without dates, episodes.
    """
    if len(tables) == 1:
        return tables[0]
    alike = all(set(table.names) == set(tables[0].names) for table in tables)
    dated = all(is_dated(table.time) for table in tables)
    if options.combine == "episodes":
        return stack(tables)
    if options.combine is None and alike:
        if dated and (pieces := _consecutive(tables)):
            return _continued(pieces)
        if dated and (record := _overlapping(tables)):
            return record
        if not dated and len(tables[0].names) > 1:
            return _noted(stack(tables), "The files have the same columns, so each is an episode; see --combine.")
        if len(tables[0].names) > 1 and not options.columns:
            first, *rest = sorted(tables[0].names, key=tables[0].labelled.__contains__)
            note = (
                f'The files have the same columns and dates, so each gives one variable: its first, "{first}", and not '
                f"{listing(f'{chr(34)}{name}{chr(34)}' for name in rest[:5])}. Choose with --columns, or see --combine."
            )
            return _noted(join(_labelled([table.select((first,)) for table in tables], labels)), note)
    return join(_labelled(tables, labels))


def file_labels(paths: Sequence[Path], captions: Sequence[Sequence[str]]) -> list[str]:
    """What tells the files' names apart, spelled as in each file's own preamble where it is there."""
    words = [re.split(r"(?<=[-_ .])|(?=[-_ .])", path.stem) for path in paths]
    if len({path.stem for path in paths}) < len(paths):
        words = [[path.absolute().parent.name, "/", path.stem] for path in paths]
    start = _shared_start(words)
    end = _shared_start([parts[start:][::-1] for parts in words])
    labels = ["".join(parts[start : len(parts) - end]) for parts in words]
    if not all(label and not label.isdigit() for label in labels):
        labels = [path.stem for path in paths]
    return [
        next((cell for cell in cells if cell.casefold() == label.casefold()), label)
        for label, cells in zip(labels, captions, strict=True)
    ]


def join(tables: Sequence[Variables]) -> Variables:
    """Side by side, over the times that all cover. A time that one of them lacks is missing there."""
    names, renamed = distinct(name for table in tables for name in table.names)
    merged = Variables(
        _sources(tables), tables[0].values, tuple(names), notes=(*_notes(tables), *renamed), twice=_twice(tables)
    )
    merged = replace(
        merged, zone=next((table.zone for table in tables if table.zone), None), calendar=tables[0].calendar
    )
    _check_joinable(tables)
    times = [table.time for table in tables if table.time is not None]
    if not times:
        values = np.hstack([table.values for table in tables])
        return _noted(replace(merged, values=values), "No file has a time column, so they were joined row by row.")
    every = np.unique(np.concatenate(times))
    shared = every[(every >= max(time[0] for time in times)) & (every <= min(time[-1] for time in times))]
    check_cells(merged.source, len(shared) * len(names))
    blocks, complete = [], np.ones(len(shared), bool)
    for table, time in zip(tables, times, strict=True):
        rows = time.searchsorted(shared)
        found = time[rows] == shared
        blocks.append(np.where(found[:, None], table.values[rows], np.nan))
        complete &= found
    if not complete.any():
        spans = "; ".join(f"{t.source}: {spell(s[0])} to {spell(s[-1])}" for t, s in zip(tables, times, strict=True))
        raise InputError(f"the files share no time ({spans}). Give them the same time stamps, or --combine episodes.")
    outside = f", leaving out {len(every) - len(shared):,} times that not all cover" if len(shared) < len(every) else ""
    return _noted(
        replace(merged, values=np.hstack(blocks), time=shared), f"Joined {len(tables)} files on time{outside}."
    )


def stack(tables: Sequence[Variables]) -> Variables:
    """One after another, each an episode, with the columns in the order of the first."""
    first = tables[0]
    for table in tables:
        if odd := set(table.names) ^ set(first.names):
            raise InputError(
                f'"{min(odd)}" is a variable in only one of {first.source} and {table.source}. '
                "Episodes need the same variables: choose them with --columns."
            )
    recordings, used = [], 0
    for table in tables:
        own = np.zeros(len(table.values), np.int64) if table.recording is None else table.recording
        recordings.append(used + own - own.min())
        used = int(recordings[-1].max()) + 1
    tables = [table.select(first.names) for table in tables]
    times = [table.time for table in tables if table.time is not None]
    marks = [table.intervened for table in tables if table.intervened is not None]
    if times and (len(times) < len(tables) or len({time.dtype for time in times}) > 1):
        raise InputError(f"{_sources(tables)} tell the time in different ways. Make them agree, or give --time none.")
    return Variables(
        _sources(tables),
        np.concatenate([table.values for table in tables]),
        first.names,
        np.concatenate(times) if times else None,
        np.concatenate(recordings),
        np.concatenate(marks) if marks else None,
        _notes(tables),
        twice=_twice(tables),
        zone=Zone.through(table.zone for table in tables),
        calendar=first.calendar,
    )


def _shared_start(words: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda same_place: len(set(same_place)) == 1, zip(*words, strict=False))))


def _check_joinable(tables: Sequence[Variables]) -> None:
    first, step = tables[0], tables[0].timeline()
    for table in tables:
        both = f"{first.source} and {table.source}"
        if table.recording is not None:
            raise InputError(f"{table.source} holds episodes, so it can't be joined on time. Give --combine episodes.")
        if (table.time is None, is_dated(table.time)) != (first.time is None, is_dated(first.time)):
            raise InputError(f"{both} tell the time in different ways, or one doesn't. Give both a like time column.")
        if table.time is None and len(table.values) != len(first.values):
            raise InputError(
                f"{both} have {len(first.values):,} and {len(table.values):,} rows, and no time column to join on. "
                "Name one with --time, or give --combine episodes."
            )
        if not is_dated(table.time) and table.calendar != first.calendar:
            counts = " and in ".join(f'"{own.calendar or "plain numbers"}"' for own in (first, table))
            raise InputError(f"{both} count the time in {counts}. Give them one calendar and one origin.")
        own = table.timeline()
        if abs(own.size - step.size) > 0.2 * step.size:
            coarsest = step_flag(max(other.timeline().size for other in tables), is_dated(first.time))
            raise InputError(
                f"{both} have steps of {step.step} and {own.step}. "
                f"Give --resample {coarsest} to average the finer rows in the coarser steps."
            )


def _labelled(tables: Sequence[Variables], labels: Sequence[str]) -> list[Variables]:
    """The tables, with their file's label on each column name that several have."""
    uses = Counter(name for table in tables for name in table.names)

    def renamed(table: Variables, label: str) -> tuple[str, ...]:
        return tuple(n if uses[n] == 1 else label if len(table.names) == 1 else f"{label}.{n}" for n in table.names)

    return [replace(table, names=renamed(table, label)) for table, label in zip(tables, labels, strict=True)]


def _consecutive(tables: Sequence[Variables]) -> list[Variables] | None:
    """The tables in time order, if each ends before the next begins."""
    spans = sorted((t.time.min(), t.time.max(), index) for index, t in enumerate(tables) if t.time is not None)
    apart = all(one[1] < other[0] for one, other in pairwise(spans))
    return [tables[index] for *_, index in spans] if apart else None


def _continued(pieces: Sequence[Variables]) -> Variables:
    """Pieces of one record. One that starts a step after the last ends is the same episode."""
    table = stack(pieces)
    assert table.recording is not None
    if all(piece.recording is None for piece in pieces):
        seams = np.diff(table.recording, prepend=0) > 0
        table = replace(table, recording=np.cumsum(seams & replace(table, recording=None).timeline().after_gap))
    return _noted(table, f"The {len(pieces)} files follow one another in time.")


def _overlapping(tables: Sequence[Variables]) -> Variables | None:
    """One record, if the tables agree wherever they overlap, as two downloads of it do. None if they are sites."""
    if any(table.recording is not None for table in tables):
        return None
    times = [table.time for table in tables if table.time is not None]
    every = np.unique(np.concatenate(times))
    values, repeats = np.full((len(every), len(tables[0].names)), np.nan), 0
    for table, time in zip(tables, times, strict=True):
        rows = every.searchsorted(time)
        old, new = values[rows], table.select(tables[0].names).values
        both = ~np.isnan(old) & ~np.isnan(new)
        differs = (both & (old != new)).any(axis=1)
        agrees = both.any(axis=1) & ~differs
        if differs.any():
            # Sites share rows too, such as dry days, but few distinct ones.
            if len(np.unique(np.nan_to_num(new[agrees]), axis=0)) > max(differs.sum(), _FEW_ROWS):
                raise InputError(
                    f"{table.source} repeats {agrees.sum():,} rows of another file, but has other values at "
                    f"{count(int(differs.sum()), 'time')}, first at {spell(time[differs.argmax()])}. If it is a "
                    "revision, take the overlap out of the older file. If they are two sites, give --combine join."
                )
            return None
        values[rows], repeats = np.where(np.isnan(old), new, old), repeats + int(agrees.sum())
    note = f"The {len(tables)} files are pieces of one record: dropped {count(repeats, 'row')} that they repeat."
    return _noted(replace(stack(tables), values=values, time=every, recording=None), note) if repeats else None


def _noted(table: Variables, note: str) -> Variables:
    return replace(table, notes=(*table.notes, note))


def _twice(tables: Sequence[Variables]) -> tuple[np.datetime64, ...]:
    return tuple(sorted({start for table in tables for start in table.twice}))


def _sources(tables: Sequence[Variables]) -> str:
    return listing(t.source for t in tables) if len(tables) < 4 else f"{tables[0].source} and {len(tables) - 1} others"


def _notes(tables: Sequence[Variables]) -> tuple[str, ...]:
    """Each note once, with its file's name unless all files have it."""
    uses = Counter(note for table in tables for note in set(table.notes))
    named = (n if uses[n] == len(tables) else f"{table.source}: {n}" for table in tables for n in table.notes)
    return tuple(dict.fromkeys(named))
