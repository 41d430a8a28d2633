"""The reader's entry points: files, data frames and CauseMe archives."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from controlarm.core.arrays import Indices
from controlarm.core.errors import InputError
from controlarm.read.arrays import as_intervened
from controlarm.read.combine import combine, file_labels, stack
from controlarm.read.disk import damage, read_bytes
from controlarm.read.formats.detect import ZIP, open_zip, parse
from controlarm.read.formats.frames import frame_sheet
from controlarm.read.interpret import interpret
from controlarm.read.labels import few_labels
from controlarm.read.options import ReadOptions
from controlarm.read.sheet import split_names, unknown_column
from controlarm.read.table import Observed, RawTable
from controlarm.read.variables import Variables

_DEFAULTS = ReadOptions()
_CAUSEME_MEMBER = re.compile(r"(.+)_\d{4}\.txt")


def read_table(path: Path, options: ReadOptions = _DEFAULTS) -> Variables:
    return interpret(parse(read_bytes(path), str(path), options), options)


def read_files(files: Sequence[str | os.PathLike[str]], options: ReadOptions = _DEFAULTS) -> Observed:
    return read_raw_files(files, options, refuse_sentinels=True).observed()


def read_raw_files(files: Sequence[str | os.PathLike[str]], options: ReadOptions, refuse_sentinels: bool) -> RawTable:
    """One file, or several as one. `options.columns` may name the files' own columns, or those of the whole."""
    paths = _paths(files)
    sheets = [parse(read_bytes(path), str(path), options) for path in paths]
    read = partial(interpret, refuse_sentinels=refuse_sentinels, states=few_labels(sheets, options.missing))
    if len(sheets) == 1:
        return read(sheets[0], options).raw(options.seek_codes)
    in_files = {name: None for sheet in sheets for name in sheet.columns}
    wanted = split_names(options.columns, in_files)
    tables = [read(s, replace(options, columns=tuple(n for n in wanted if n in s.columns))) for s in sheets]
    labels = file_labels(paths, [sheet.captions for sheet in sheets])
    choice = replace(options, columns=tuple(name for name in wanted if name not in labels))
    table = combine(tables, labels, choice)
    for name in wanted:
        if name not in table.names and name not in in_files:
            raise unknown_column(table.source, name, {**dict.fromkeys(table.names), **in_files})
    return (table.select(wanted) if wanted and set(wanted) <= set(table.names) else table).raw(options.seek_codes)


def read_frames(frames: Sequence[Any], options: ReadOptions, recording: Indices | None, intervened: Any) -> RawTable:
    """One data frame, or one for each episode. `recording` and `intervened` cover the rows of them all."""
    sources = ["the data"] if len(frames) == 1 else [f"episode {index}" for index in range(len(frames))]
    sheets = [frame_sheet(frame, source, options.axes) for frame, source in zip(frames, sources, strict=True)]
    marks: Sequence[Any] = [None] * len(sheets)
    if intervened is not None:
        stops = np.cumsum([len(sheet.lines) for sheet in sheets])
        marks = np.split(np.asarray(as_intervened(intervened, (int(stops[-1]), *np.shape(intervened)[1:]))), stops[:-1])
    states = few_labels(sheets, options.missing)
    tables = [
        interpret(sheet, options, recording, own, refuse_sentinels=False, states=states)
        for sheet, own in zip(sheets, marks, strict=True)
    ]
    return (tables[0] if len(tables) == 1 else stack(tables)).raw(options.seek_codes)


def causeme_experiment(path: Path) -> str | None:
    """The experiment's name, if `path` is a zip archive of `<experiment>_0001.txt` and so on."""
    if path.suffix.lower() != ".zip" or not (content := read_bytes(path)).startswith(ZIP):
        return None
    members = [_CAUSEME_MEMBER.fullmatch(PurePosixPath(name).name) for name in open_zip(content, str(path))[1]]
    experiments = {member[1] for member in members if member}
    return experiments.pop() if len(experiments) == 1 else None


def read_causeme(path: Path, options: ReadOptions) -> tuple[int, Iterator[tuple[str, Observed]]]:
    """How many data sets an experiment has, and each with its name, in name order."""
    archive, names = open_zip(read_bytes(path), str(path))
    members = [name for name in names if _CAUSEME_MEMBER.fullmatch(PurePosixPath(name).name)]
    plain = replace(options, separator=" ", decimal=".", header_line=0, time="none")

    def read(member: str) -> Observed:
        with damage(str(path), "zip archive"):
            content = archive.read(member)
        sheet = parse(content, f"{path}/{member}", plain)
        # A result has an entry for every pair of columns, so none may be left out.
        return interpret(sheet, replace(plain, columns=tuple(sheet.columns))).observed()

    return len(members), ((member, read(member)) for member in members)


def _paths(files: Sequence[str | os.PathLike[str]]) -> list[Path]:
    if not files or not all(isinstance(file, str | os.PathLike) for file in files):
        raise InputError("give one or more paths, with nothing else among them.")
    paths = [Path(file).expanduser() for file in files]
    seen: set[Path] = set()
    for path in paths:
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice. Name each file once.")
        seen.add(path.resolve())
    return paths
