"""Provenance cards: which edges a data set is said to have, on whose word, and in which files."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from controlarm.core import migrations
from controlarm.core.errors import InputError, unknown, whole_number
from controlarm.core.record import PublishedResult
from controlarm.core.text import listing
from controlarm.read.disk import composed
from controlarm.read.limits import check_lag
from controlarm.read.options import ReadOptions
from controlarm.read.toml import read_toml
from controlarm.stats.metrics import METRICS

T = TypeVar("T")

SHIPPED = Path(__file__).parent / "shipped"
STATUSES = {
    "exact": "in the equations that made the data",
    "physical": "follows from a known mechanism",
    "literature": "reported by a published study",
    "heuristic": "plausible, with no evidence behind it",
    "definitional": "one signal measured twice",
    "disputed": "sources disagree",
}

FILE_KEYS: dict[str, type] = {"files": list, "read": dict, "replicates": str, "subgraph_size": int}
DIVISIONS = {
    "years": "each calendar year",
    "recordings": "each file",
    "episodes": "each value of the column that read.episode names",
    "subgraphs": "each connected group of subgraph_size variables; no two groups share one",
}

_TEXT_KEYS = ("name", "description", "origin", "licence", "preprocessing")
_SHARED_KEYS = {"edge_status": "status", "edge_source": "source"}  # for each edge that has none of its own
_CARD_KEYS: dict[str, type] = {
    "format": int,
    **dict.fromkeys((*_TEXT_KEYS, *_SHARED_KEYS), str),
    "simulated": bool,
    "max_lag": int,
    "variables": list,
    "confounders": list,
    "indirect": list,
    "edge": list,
    "recording": list,
    "published": list,
    "verdict_rows": int,
    "verdict_max_lag": int,
    **FILE_KEYS,
}
_GRAPH_KEYS = ("variables", "indirect", "edge")
_RECORDING_KEYS: dict[str, type] = {"name": str, "network": str, "files": list, **dict.fromkeys(_GRAPH_KEYS, list)}
_PUBLISHED_KEYS: dict[str, type] = {"source": str, "metric": str, "scores": dict}
_EDGE_KEYS: dict[str, type] = {"cause": str, "effect": str, "lag": int, "status": str, "source": str, "note": str}
_KINDS = {
    int: "a whole number",
    str: "text in quotes",
    bool: "true or false",
    list: "a list in [ ]",
    dict: "a table, as in { key = value }",
}


@dataclass(frozen=True)
class Edge:
    cause: str
    effect: str
    lag: int | None
    status: str
    source: str = ""
    note: str = ""

    def __str__(self) -> str:
        return f"{self.cause} → {self.effect}"


@dataclass(frozen=True)
class CardFiles:
    """`patterns` are paths from `folder`, and may hold a *. Without `replicates`, the files are one series."""

    folder: Path
    patterns: tuple[str, ...]
    read: ReadOptions
    replicates: str = ""
    subgraph_size: int = 5

    def paths(self) -> list[Path]:
        """In the card's order, and by name within a pattern."""
        found: list[Path] = []
        for pattern in self.patterns:
            path = self.folder / Path(pattern).expanduser()
            if "*" not in pattern or path.exists():
                found.append(path)
                continue
            # Only * is special, so that a name may hold [ ] or ?.
            wild = glob.escape(str(path.absolute())).replace("[*]", "*")
            matches = sorted(map(Path, glob.glob(wild)))  # noqa: PTH207 (Path.glob takes no absolute pattern)
            if not (matches := [match for match in matches if match.suffix != ".toml"]):
                raise InputError(f'no file in {self.folder.absolute()} matches "{pattern}". Check the card\'s files.')
            found += matches
        return list(dict.fromkeys(found))

    def include(self, paths: Iterable[Path]) -> bool:
        """Whether all of `paths` are among these files."""
        try:
            return {path.resolve() for path in paths} <= {path.resolve() for path in self.paths()}
        except InputError:  # The card came without its files.
            return False


@dataclass(frozen=True)
class Card:
    """A data set's claimed edges, one to a pair. `indirect` pairs count neither as edges nor as absent.

    A shipped card of a large graph has no `edges` until they are read from the publisher's files. Then each gets
    the card's `edge_status` and `edge_source`.

    Where recordings differ in their variables or graphs, each of `recordings` is a card of its own. A name means the
    same variable only in recordings of the same `network`. Where whole replicates leave no room to beat a control,
    verdicts use `verdict_rows` of each, at `verdict_max_lag`.
    """

    name: str
    edges: tuple[Edge, ...]
    max_lag: int = 3
    simulated: bool = False
    origin: str = ""
    licence: str = ""
    description: str = ""
    preprocessing: str = ""
    variables: tuple[str, ...] = ()
    confounders: tuple[str, ...] = ()
    indirect: tuple[tuple[str, str], ...] = ()
    files: CardFiles | None = None
    edge_status: str = ""
    edge_source: str = ""
    recordings: tuple["Card", ...] = ()
    network: str = ""
    published: tuple[PublishedResult, ...] = ()
    verdict_rows: int | None = None
    verdict_max_lag: int | None = None

    @property
    def pairs(self) -> tuple[tuple[str, str], ...]:
        """The `(cause, effect)` of each edge."""
        return tuple((edge.cause, edge.effect) for edge in self.edges)

    def with_edges(self, found: Iterable[tuple[str, str, str]]) -> "Card":
        """The card with these `(cause, effect, note)` as its edges. A pair that comes twice counts once."""
        edges = {(c, e): Edge(c, e, None, self.edge_status, self.edge_source, note) for c, e, note in found if c != e}
        return replace(self, edges=tuple(edges.values()))

    @property
    def has_edges(self) -> bool:
        return bool(self.edges or self.recordings)

    def check_names(self, names: Sequence[str]) -> None:
        """Refuse a variable of the card that is not among `names`."""
        known = set(names)
        for name in (name for pair in self.pairs + self.indirect for name in pair):
            if name not in known:
                raise InputError(f'card "{self.name}": {unknown("variable", name, names)}')


def shipped_cards() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def shipped_card(name: str) -> Card:
    """A shipped card, whatever the working folder holds."""
    return load_card(SHIPPED / f"{name}.toml")


def load_card(name_or_path: str | os.PathLike[str]) -> Card:
    """A shipped card by its name, or a user's by its path."""
    path = Path(name_or_path)
    if os.fspath(name_or_path) in shipped_cards() and not path.is_file():
        return shipped_card(path.name)
    if not path.suffix and len(path.parts) < 2 and not path.is_file():
        raise InputError(f"{unknown('card', name_or_path, shipped_cards())} Or give the path of a .toml file.")
    table = read_toml(path, composed)
    try:
        card = _card(migrations.card(table), path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for each in (card, *card.recordings):
        if each.variables:
            each.check_names(each.variables)
    return card


def _card(table: Mapping[str, Any], path: Path) -> Card:
    _check_keys(table, _CARD_KEYS)
    if table.get("edge_status", "exact") not in STATUSES:
        raise unknown("status", table["edge_status"], STATUSES)
    shared = {key: table[name] for name, key in _SHARED_KEYS.items() if name in table}
    edges = tuple(_tables(table, "edge", partial(_edge, shared=shared)))
    recordings = tuple(_tables(table, "recording", partial(_recording, card=table, path=path)))
    longest = max((edge.lag or 1 for each in (edges, *(own.edges for own in recordings)) for edge in each), default=1)
    max_lag = whole_number("max_lag", table.get("max_lag", max(longest, Card.max_lag)), 1)
    check_lag(max_lag)
    if longest > max_lag:
        raise InputError(f"an edge has lag {longest}, which no method can see at max_lag {max_lag}. Raise max_lag.")
    texts = {key: table.get(key, "") for key in (*_TEXT_KEYS, *_SHARED_KEYS)}
    card = Card(
        **{**texts, "name": texts["name"].strip() or path.stem},
        edges=edges,
        max_lag=max_lag,
        simulated=table.get("simulated", False),
        variables=tuple(dict.fromkeys(_texts(table.get("variables", []), "variables"))),
        confounders=_texts(table.get("confounders", []), "confounders"),
        indirect=tuple(_pair(entry) for entry in table.get("indirect", ())),
        files=_files_of_all(recordings, table) if recordings else _files(table, path.parent),
        recordings=tuple(replace(own, max_lag=max_lag) for own in recordings),
        published=tuple(result for results in _tables(table, "published", _published) for result in results),
        verdict_rows=whole_number("verdict_rows", table["verdict_rows"], 10) if "verdict_rows" in table else None,
        verdict_max_lag=whole_number("verdict_max_lag", table.get("verdict_max_lag", max_lag), longest),
    )
    if "verdict_max_lag" in table and (not card.verdict_rows or table["verdict_max_lag"] > max_lag):
        raise InputError(f"verdict_max_lag goes with verdict_rows, and is at most max_lag, {max_lag}.")
    _check_pairs(card)
    return card


def _tables(table: Mapping[str, Any], key: str, read: Callable[[dict[str, Any]], T]) -> Iterator[T]:
    """Each `[[key]]` table as `read` gives it. A refusal says which it is."""
    for number, entry in enumerate(table.get(key, ()), 1):
        try:
            if not isinstance(entry, dict):
                raise InputError(f"write each one as a [[{key}]] table, not as {entry!r}.")
            yield read(entry)
        except InputError as error:
            raise InputError(f"{key} {number}: {error}") from None


def _recording(entry: dict[str, Any], card: Mapping[str, Any], path: Path) -> Card:
    """One with no edges of its own has the card's graph, and by default its variables."""
    _check_keys(entry, _RECORDING_KEYS, "recording", ("files",))
    inherited = ("read", "max_lag", *_SHARED_KEYS, *(() if "edge" in entry else _GRAPH_KEYS))
    given = {key: card[key] for key in inherited if key in card} | entry
    network = given.pop("network", "")
    own = _card(given, path)
    if not own.edges or not own.files:
        raise InputError("it needs a file in files, and a graph. Add [[recording.edge]] tables below it.")
    return replace(own, name=entry.get("name", "").strip() or own.files.patterns[0], network=network)


def _files_of_all(recordings: Sequence[Card], table: Mapping[str, Any]) -> CardFiles:
    for key in ("files", "replicates", "subgraph_size"):
        if key in table:
            raise InputError(f"{key} can't go with [[recording]], where each table names one replicate's files.")
    for name, times in Counter(own.name for own in recordings).items():
        if times > 1:
            raise InputError(f'{times} recordings are called "{name}". Give each its own name and files.')
    files = [own.files for own in recordings if own.files]
    return replace(files[0], patterns=tuple(p for own in files for p in own.patterns), replicates="recordings")


def _published(entry: dict[str, Any]) -> list[PublishedResult]:
    """A method's score is one number, or a table with one for each replicate."""
    _check_keys(entry, _PUBLISHED_KEYS, "published", ("source", "scores"))
    if (metric := entry.get("metric", "auroc")) not in METRICS:
        raise unknown("metric", metric, METRICS)
    if not entry["source"].strip():
        raise InputError("source is empty. Say where the figures were published.")
    results = []
    for method, score in entry["scores"].items():
        parts = score if isinstance(score, dict) else {}
        values = list(parts.values()) or [score]
        if not all(type(value) in (int, float) and isfinite(value) for value in values):
            raise InputError(
                f'the score of "{method}" must be a number, or one for each replicate, as in {{ monday = 0.7 }}, '
                f"not {score!r}."
            )
        results.append(PublishedResult(method, metric, fmean(values), entry["source"], parts))
    return results


def _edge(entry: dict[str, Any], shared: Mapping[str, str]) -> Edge:
    entry = {**shared, **entry}
    _check_keys(entry, _EDGE_KEYS, "edge", ("cause", "effect", "status"))
    if entry["status"] not in STATUSES:
        raise unknown("status", entry["status"], STATUSES)
    if entry["cause"] == entry["effect"]:
        raise InputError(f'"{entry["cause"]}" causes itself, and no metric counts self-edges. Remove the edge.')
    if "lag" in entry:
        whole_number("lag", entry["lag"], 1)
    return Edge(lag=entry.pop("lag", None), **entry)


def _check_keys(table: Mapping[str, Any], kinds: Mapping[str, type], of: str = "", needed: Sequence[str] = ()) -> None:
    for key, value in table.items():
        if key not in kinds:
            if key in _CARD_KEYS:  # TOML gives every key below a [[table]] line to that table.
                raise InputError(f"{key} belongs to the card. Move it above the first [[{of}]].")
            raise unknown("key", key, kinds)
        if type(value) is not kinds[key]:
            wanted = f"written as [[{key}]] tables" if key in ("edge", "recording", "published") else _KINDS[kinds[key]]
            raise InputError(f"{key} must be {wanted}, not {value!r}.")
    for key in needed:
        if key not in table:
            raise InputError(f"{key} is missing. Each [[{of}]] needs {listing(needed)}.")


def _texts(items: list[Any], key: str) -> tuple[str, ...]:
    for item in items:
        if not isinstance(item, str):
            raise InputError(f"each of {key} must be text in quotes, not {item!r}.")
    return tuple(items)


def _pair(entry: object) -> tuple[str, str]:
    match entry:
        case [str(cause), str(effect)]:
            return cause, effect
    raise InputError(f'indirect must be a list of pairs, as in [["cause", "effect"]], but holds {entry!r}.')


def _check_pairs(card: Card) -> None:
    seen: dict[tuple[str, str], Edge] = {}
    for pair, edge in zip(card.pairs, card.edges, strict=True):
        if pair in seen:
            how = "" if seen[pair].status == edge.status else f", as {seen[pair].status} and as {edge.status}"
            raise InputError(f'{edge} is listed twice{how}. Keep one; where sources disagree, mark it "disputed".')
        seen[pair] = edge
    for pair in card.indirect:
        if pair in seen:
            raise InputError(f"{seen[pair]} is listed both as an edge and as indirect. Keep one.")


def _files(table: Mapping[str, Any], folder: Path) -> CardFiles | None:
    """From a card's keys, whose types are already checked. None if it names no file."""
    if not table.get("files"):
        if given := [key for key in FILE_KEYS if key != "files" and key in table]:
            raise InputError(f'{given[0]} is about the card\'s files, and it names none. Add files = ["flows.csv"].')
        return None
    if not all(isinstance(pattern, str) and pattern for pattern in table["files"]):
        raise InputError(f"each of files must be a path in quotes, but it holds {table['files']!r}.")
    flags = {key.replace("-", "_"): value for key, value in table.get("read", {}).items()}
    for key, value in flags.items():
        if not isinstance(value, str) and key not in ("columns", "missing", "header_line"):
            raise InputError(f"read.{key} must be text in quotes, not {value!r}.")
    read = ReadOptions.of(flags)
    replicates = table.get("replicates", "")
    if replicates and replicates not in DIVISIONS:
        raise unknown("kind of replicates", replicates, DIVISIONS)
    if replicates == "episodes" and not read.episode:
        raise InputError('replicates = "episodes" needs the column that labels them, as in read = { episode = "run" }.')
    if "subgraph_size" in table and replicates != "subgraphs":
        raise InputError('subgraph_size goes with replicates = "subgraphs". Add that, or remove it.')
    size = whole_number("subgraph_size", table.get("subgraph_size", CardFiles.subgraph_size), 3)
    return CardFiles(folder, tuple(table["files"]), read, replicates, size)
