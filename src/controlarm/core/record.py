"""The whole outcome of an audit, and its stored form, `report.json`."""

import types
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, Self, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from controlarm.core.errors import InputError
from controlarm.core.findings import Claim, Failure, Flag, MeanScore, Section

FORMAT = 2
T = TypeVar("T")
_hints = cache(get_type_hints)


@dataclass(frozen=True)
class ScenarioRecord:
    """A scenario as it was run. Only a built-in one has a `system`. A real data set has the `hashes` of its files."""

    name: str
    stages: tuple[str, ...]
    system: str | None
    params: Mapping[str, Any]
    max_lag: int
    hashes: Mapping[str, str]
    family: str = ""
    description: str = ""
    available: int | None = None  # how many replicates exist, where they are recorded


@dataclass(frozen=True)
class MethodRecord:
    """A method as it was run. `reference` is how to load it again; None for a function that was passed in Python."""

    reference: str | None
    params: Mapping[str, str]  # each value as Python spells it
    code: str | None
    takes: tuple[str, ...]


@dataclass(frozen=True)
class PlanRecord:
    """What was fixed before the first fit. `controls` has every role but the candidate's, by stage.

    `systems` is the number of replicates. With `looks`, each claim stopped at one of those numbers instead, and
    `systems` is the fewest at which one can survive. `tuning` says how each built-in control's settings were chosen.
    `methods` has the candidate and the user's further methods, by role. `named` are the scenarios that the user chose,
    and `data` says how a data set of theirs was read. A plan of format 1 has none of the fields that have a default.
    """

    candidate: str
    code: str | None
    params: Mapping[str, str]
    takes: tuple[str, ...]
    preset: str
    provisional: bool
    stages: tuple[str, ...]
    systems: int
    seed: int
    confirm: bool
    margin: float
    level: float
    scenarios: tuple[ScenarioRecord, ...]
    controls: Mapping[str, tuple[str, ...]]
    protocol: int | str = 1
    draft: bool = False
    tuning: Mapping[str, str] = field(default_factory=dict)
    methods: Mapping[str, MethodRecord] = field(default_factory=dict)
    ablations: tuple[str, ...] = ()  # those of `methods` that are rivals in the stage architecture alone
    named: tuple[str, ...] = ()
    variables: int | None = None
    rows: int | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    looks: tuple[int, ...] = ()


@dataclass(frozen=True)
class FitCounts:
    """Distinct fits. A `cached` one was found finished in the run folder, and is not counted as `ok` too."""

    ok: int
    failed: int
    timeout: int
    cached: int


@dataclass(frozen=True, repr=False)
class Record:
    """`stopped` says why a run ended early. `versions_tried` counts the candidate's versions run on these seeds.

    `cut_short` names the looks that a budget left no time for.
    """

    version: str
    plan: PlanRecord
    claims: tuple[Claim, ...]
    flags: tuple[Flag, ...]
    scores: tuple[MeanScore, ...]
    fits: FitCounts
    sections: tuple[Section, ...]
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]
    versions_tried: int
    stopped: str
    rerun: str
    cut_short: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The content of `report.json`."""
        plain: dict[str, Any] = to_plain(self)
        return {"format": FORMAT, "kind": "audit", "protocol": self.plan.protocol, **plain}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return from_stored(cls, stored, FORMAT)


def from_stored(kind: type[T], stored: Mapping[str, Any], version: int) -> T:
    """The dataclass `kind` from a `report.json` of this format `version`, or of an earlier one with fewer keys."""
    if stored.get("format") not in range(1, version + 1):
        raise InputError(
            f"the report has format {stored.get('format')!r}, and this controlarm reads format {version}. "
            "Upgrade controlarm."
        )
    try:
        return cast(T, _build(kind, stored))
    except (KeyError, TypeError, AttributeError, StopIteration) as error:
        raise InputError(f"the report is damaged ({type(error).__name__}: {error}). Run it again.") from None


def to_plain(value: Any) -> Any:
    """Dataclasses as dicts, and tuples as lists."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    items = vars(value) if is_dataclass(value) else value
    return {key: to_plain(item) for key, item in items.items()} if isinstance(items, Mapping) else value


def _build(kind: Any, value: Any) -> Any:
    """A JSON value as the type `kind`. Among several dataclasses, its own `kind` key picks one."""
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _hints(kind)
        return kind(**{f.name: _build(hints[f.name], value[f.name]) for f in fields(kind) if f.name in value})
    if origin is tuple:
        return tuple(_build(arguments[0], item) for item in value)
    if origin is Mapping and arguments[1] is not Any:
        return {key: _build(arguments[1], item) for key, item in value.items()}
    if origin in (Union, types.UnionType) and is_dataclass(arguments[0]):
        return _build(next(option for option in arguments if option.kind == value["kind"]), value)
    return value
