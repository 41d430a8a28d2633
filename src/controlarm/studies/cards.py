"""Showing a card, and starting one from a user's files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from controlarm.core.errors import InputError
from controlarm.core.text import count
from controlarm.files.disk import check_destination, write_whole
from controlarm.files.options import ReadOptions
from controlarm.scenarios.real.cards import FORMAT, STATUSES, Card, Edge, load_card
from controlarm.scenarios.real.readings import readings


def describe_card(name_or_path: str | os.PathLike[str]) -> str:
    """A card as text: its provenance, its edges by status, and its readings."""
    card = load_card(name_or_path)
    facts = {
        "Origin": card.origin,
        "Licence": card.licence,
        "Simulated": "yes" if card.simulated else "no",
        "Preprocessing": card.preprocessing,
        "Variables": ", ".join(card.variables),
        "Max lag": str(card.max_lag),
    }
    blocks = {
        f"{card.name}: {card.description}" if card.description else card.name: [
            f"{label + ':':15}{fact}" for label, fact in facts.items() if fact
        ],
        "Known confounders": list(card.confounders),
        **{
            f"{status.capitalize()} edges ({meaning})": [_edge(e) for e in card.edges if e.status == status]
            for status, meaning in STATUSES.items()
        },
        "Indirect pairs, never scored": [f"{cause} → {effect}" for cause, effect in card.indirect],
        "Readings": _readings(card) or ["None: the card lists no edge."],
    }
    return "\n\n".join("\n  ".join([heading, *lines]) for heading, lines in blocks.items() if lines)


def new_card(files: Sequence[Path], options: ReadOptions, out: Path | None = None) -> tuple[str, tuple[str, ...]]:
    """A template with the files' variables, and what the reader understood. It is written to `out`, if that is new."""
    from controlarm.files.reader.read import read_files

    if out is not None:
        if os.path.lexists(out):
            raise InputError(f"{out} already exists, and is left as it is. Give --out another name.")
        check_destination(out)
    observed = read_files(files, options)
    if observed.series.variables < 2:
        raise InputError(f'found only the variable "{observed.series.names[0]}", and an edge needs two.')
    text = _template((out or files[0]).stem, observed.series.names)
    if out is not None:
        write_whole(out, text.encode())
    return text, observed.notes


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


def _template(name: str, variables: tuple[str, ...]) -> str:
    quoted = [_toml(variable) for variable in variables]
    listed = "".join(f"    {variable},\n" for variable in quoted)
    statuses = "\n".join(f"#   {status:14}{meaning}" for status, meaning in STATUSES.items())
    return f"""\
format = {FORMAT}
name = {_toml(name)}
description = ""
origin = ""         # who measured it, and where others can get it
licence = ""
preprocessing = ""  # what was done to it before this file
simulated = false
max_lag = {Card.max_lag}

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


def _toml(text: str) -> str:
    """A TOML string. JSON's escapes are TOML's, but JSON lets the delete character through."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
