"""The whole outcome of an audit, and its stored form, `report.json`."""

import types
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import cache
from typing import Any, Self, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from controlarm.core.errors import InputError
from controlarm.core.findings import Claim, Failure, Flag, MeanScore, Section

FORMAT = 1
T = TypeVar("T")
_hints = cache(get_type_hints)


@dataclass(frozen=True)
class PlannedScenario:
    """A scenario as it was run. A real data set has no `system`, and has the `hashes` of its files."""

    name: str
    stages: tuple[str, ...]
    system: str | None
    params: Mapping[str, Any]
    max_lag: int
    hashes: Mapping[str, str]


@dataclass(frozen=True)
class Plan:
    """What was fixed before the first fit. `controls` has every role but the candidate's, by stage."""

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
    scenarios: tuple[PlannedScenario, ...]
    controls: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class FitCounts:
    """Distinct fits. A `cached` one was found finished in the run folder, and is not counted as `ok` too."""

    ok: int
    failed: int
    timeout: int
    cached: int


@dataclass(frozen=True, repr=False)
class Record:
    """`stopped` says why a run ended early. `versions_tried` counts the candidate's versions run on these seeds."""

    version: str
    plan: Plan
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

    def to_dict(self) -> dict[str, Any]:
        """The content of `report.json`."""
        plain: dict[str, Any] = _lists(asdict(self))
        return {"format": FORMAT, "kind": "audit", **plain}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return from_stored(cls, stored, FORMAT)


def from_stored(kind: type[T], stored: Mapping[str, Any], version: int) -> T:
    """The dataclass `kind` from a `report.json`, which must have this format `version`."""
    if stored.get("format") != version:
        raise InputError(
            f"the report has format {stored.get('format')!r}, and this controlarm reads format {version}. "
            "Upgrade controlarm."
        )
    try:
        return cast(T, _build(kind, stored))
    except (KeyError, TypeError, AttributeError, StopIteration) as error:
        raise InputError(f"the report is damaged ({type(error).__name__}: {error}). Run it again.") from None


def _lists(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _lists(item) for key, item in value.items()}
    return [_lists(item) for item in value] if isinstance(value, tuple | list) else value


def _build(kind: Any, value: Any) -> Any:
    """A JSON value as the type `kind`. Among several dataclasses, its own `kind` key picks one."""
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _hints(kind)
        return kind(**{f.name: _build(hints[f.name], value[f.name]) for f in fields(kind) if f.name in value})
    if origin is tuple:
        return tuple(_build(arguments[0], item) for item in value)
    if origin is Mapping:
        return {key: _build(arguments[1], item) for key, item in value.items()}
    if origin in (Union, types.UnionType) and is_dataclass(arguments[0]):
        return _build(next(option for option in arguments if option.kind == value["kind"]), value)
    return value
