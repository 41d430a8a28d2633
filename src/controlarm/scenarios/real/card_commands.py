"""Listing the data sets, showing a card, and starting one from a user's files."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean

from controlarm.core.errors import InputError
from controlarm.core.files import check_destination, write_whole
from controlarm.core.migrations import FORMAT
from controlarm.core.result import Result
from controlarm.core.text import count
from controlarm.methods.catalogue import builtin
from controlarm.read.options import ReadOptions
from controlarm.scenarios.real.cards import DIVISIONS, STATUSES, Card, Edge, load_card
from controlarm.scenarios.real.catalogue import DataAbsent, list_data, load_real
from controlarm.scenarios.real.cutting import LikelyCode, TooShort, own_data
from controlarm.scenarios.real.published import PUBLISHED
from controlarm.scenarios.real.readings import readings
from controlarm.scenarios.real.replicates import RealData
from controlarm.scenarios.real.units import IGNORING_TIME, QUESTIONS, UNITS_ALONE
from controlarm.scenarios.scenario import Replicate
from controlarm.scenarios.systems.catalogue import simulate
from controlarm.stats.metrics import measure


def describe_data() -> str:
    """Each published data set with its licence, and whether it is here."""
    lines = []
    for held in list_data():
        card, lacking = held.card, f"{held.present} of {held.files} files" if held.present else "absent"
        whole = held.present == held.files
        state = f"present in {held.folder}" if whole else f"{lacking}; run: controlarm data fetch {card.name}"
        lines += [f"{card.name}: {card.description}", f"  Licence: {card.licence}", f"  Status:  {state}"]
    return "\n".join(lines)


def describe_card(name_or_path: str | os.PathLike[str]) -> str:
    """A card as text: its provenance, what can be had on its data without causality, its edges and its readings."""
    card = load_card(name_or_path)
    data, lacking = _data_of(card, name_or_path)
    card = data.card if data else card
    edges = [(f"{own.name}: ", edge) for own in card.recordings for edge in own.edges]
    edges = edges or [("", edge) for edge in card.edges]
    facts = {
        "Origin": card.origin,
        "Licence": card.licence,
        "Simulated": "yes" if card.simulated else "no",
        "Preprocessing": card.preprocessing,
        "Variables": ", ".join(card.variables),
        "Max lag": str(card.max_lag),
        "Replicates": f"{len(data):,}; a verdict speaks for {data.generalises_over}" if data else "",
        "Edges": "" if card.has_edges or not card.edge_status else f"{card.edge_status}: {card.edge_source}",
    }
    no_reading = "Known with the data." if card.edge_status else "None: the card lists no edge."
    blocks = {
        f"{card.name}: {card.description}" if card.description else card.name: [
            f"{label + ':':15}{fact}" for label, fact in facts.items() if fact
        ],
        "Without causality": _without_causality(data) if data else [f"Not measured. {lacking}"],
        "Known confounders": list(card.confounders),
        **{f"Published, not rerun: {source}": lines for source, lines in _published(card).items()},
        "Recordings, each with its own graph": _recordings(data) if data and data.cards else [],
        **{
            f"{status.capitalize()} edges ({meaning})": [where + _edge(e) for where, e in edges if e.status == status]
            for status, meaning in STATUSES.items()
        },
        "Indirect pairs, never scored": [f"{cause} → {effect}" for cause, effect in card.indirect],
        "Readings": [] if card.recordings or (data and data.cards) else _readings(card) or [no_reading],
    }
    return "\n\n".join("\n  ".join([heading, *lines]) for heading, lines in blocks.items() if lines)


def new_card(files: Sequence[Path], options: ReadOptions, out: Path | None = None) -> tuple[str, tuple[str, ...]]:
    """A template with the files' variables, and what the reader understood. It is written to `out`, if that is new."""
    from controlarm.read.files import read_files

    if out is not None:
        if os.path.lexists(out):
            raise InputError(f"{out} already exists, and is left as it is. Give --out another name.")
        check_destination(out)
    observed = read_files(files, options)
    if observed.series.variables < 2:
        raise InputError(f'found only the variable "{observed.series.names[0]}", and an edge needs two.')
    text = _template((out or files[0]).stem, observed.series.names, _files_keys(files, options, out))
    if out is not None:
        write_whole(out, text.encode())
    return text, observed.notes


def _data_of(card: Card, name_or_path: str | os.PathLike[str]) -> tuple[RealData | None, str]:
    """The card's data, or else why there is none."""
    given = os.fspath(name_or_path)
    if given == "lorenz96" and not Path(given).is_file():
        return RealData(card, ["seed 0"], lambda _: simulate("lorenz96").series, "other trajectories"), ""
    if not card.files and (given not in PUBLISHED or Path(given).is_file()):
        return None, 'The card names no files: write files = ["flows.csv"].'
    if card.files and not card.has_edges:
        return None, "The card lists no edge."
    paths = card.files.paths() if card.files else []
    if absent := [path for path in paths if not path.exists()]:
        return None, f"{absent[0]} does not exist."
    try:
        return (own_data(card, card.files, paths) if card.files else load_real(given)), ""
    except (DataAbsent, LikelyCode, TooShort) as remedy:
        return None, str(remedy)


def _without_causality(data: RealData) -> list[str]:
    """The best mean score of each kind. The best is picked by the truth, so on a small card it is partly luck."""
    samples, lines = [data.draw(Replicate(index, 0)) for index in range(len(data))], []
    kinds = {"Ignoring time": {name: builtin(name) for name in IGNORING_TIME}, "Raw units alone": UNITS_ALONE}
    for kind, methods in kinds.items():
        scores = {
            name: measure([Result("ok", 0.0, method.run(s.series, data.card.max_lag, 0), s.truth) for s in samples])
            for name, method in methods.items()
        }
        for metric, question in QUESTIONS.items():
            found = {name: [fit[metric] for fit in fits if metric in fit] for name, fits in scores.items()}
            if means := {name: fmean(values) for name, values in found.items() if values}:
                best = max(means, key=means.__getitem__)
                lines.append(f"{f'{kind}, {question}:':40}{metric:17}{means[best]:.3f}  {best}")
    return lines


def _published(card: Card) -> dict[str, list[str]]:
    lines: dict[str, list[str]] = {}
    for result in card.published:
        parts = ", ".join(f"{label} {score:.3f}" for label, score in result.by_replicate.items())
        line = f"{result.method + ':':15}{result.metric} {result.mean:.3f}" + (f" ({parts})" if parts else "")
        lines.setdefault(result.source, []).append(line)
    return lines


def _recordings(data: RealData) -> list[str]:
    return [
        f"{each.label}: {count(each.series.rows, 'row')}, {count(each.series.variables, 'variable')}, "
        f"{count(int(each.truth.edges.sum()), 'edge')}"
        for each in data
    ]


def _edge(edge: Edge) -> str:
    lag = f" at lag {edge.lag}" if edge.lag else ""
    return f"{edge}{lag}: {edge.source or 'no source given'}" + (f"\n      {edge.note}" if edge.note else "")


def _readings(card: Card) -> list[str]:
    names = card.variables or tuple(dict.fromkeys(name for pair in card.pairs + card.indirect for name in pair))
    lines = []
    for reading in readings(card, names):
        scored = int(reading.truth.scored.sum())
        among = f" among {count(scored, 'pair')}" if card.variables else ""
        masked = count(len(names) * (len(names) - 1) - scored, "pair")
        lines.append(f"{reading.name}: {count(len(reading.edges), 'edge')}{among}; {masked} masked")
    return lines


def _files_keys(files: Sequence[Path], options: ReadOptions, out: Path | None) -> str:
    """The files as seen from the card's folder, with the flags that they were read with."""
    folder = (out.parent if out else Path()).resolve()
    paths = [Path(file).expanduser().resolve() for file in files]
    shown = [path.relative_to(folder) if path.is_relative_to(folder) else path for path in paths]
    # The card's variables do the work of --columns, unless that picks one column from each of several files.
    given = asdict(options if len(files) > 1 else replace(options, columns=()))
    flags = [f"{key} = {_toml(value)}" for key, value in given.items() if value not in (None, ())]
    return f"files = {_toml([path.as_posix() for path in shown])}" + (
        f"\nread = {{ {', '.join(flags)} }}" if flags else ""
    )


def _template(name: str, variables: tuple[str, ...], files_keys: str) -> str:
    quoted = [_toml(variable) for variable in variables]
    listed = "".join(f"    {variable},\n" for variable in quoted)
    statuses = "\n".join(f"#   {status:14}{meaning}" for status, meaning in STATUSES.items())
    divisions = "\n".join(f"#   {division:14}{meaning}" for division, meaning in DIVISIONS.items())
    return f"""\
format = {FORMAT}
name = {_toml(name)}
description = ""
origin = ""         # who measured it, and where others can get it
licence = ""
preprocessing = ""  # what was done to it before this file
simulated = false
max_lag = {Card.max_lag}

{files_keys}

# The files are one series, unless the line below, without its "# ", divides them. A replicate is then:
{divisions}
# replicates = "years"

# The columns to use. Every pair of them that is not an edge below counts as absent.
variables = [
{listed}]

# What drives several variables, but is not among them.
confounders = []

# Pairs linked only through another variable count neither way: [["cause", "effect"]].
indirect = []

# Copy the table below for each edge, without the "# ". Its lag is optional, and its status is one of:
{statuses}

# [[edge]]
# cause = {quoted[0]}
# effect = {quoted[1]}
# lag = 1
# status = "heuristic"
# source = ""
# note = ""
"""


def _toml(value: object) -> str:
    """A TOML string, number or list. JSON's escapes are TOML's, but JSON lets the delete character through."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
