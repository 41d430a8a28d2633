"""The parts that every `report.json` has, and the way between dataclasses and JSON."""

import types
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from controlarm.core import migrations
from controlarm.core.errors import InputError

T = TypeVar("T")
_hints = cache(get_type_hints)


@dataclass(frozen=True)
class PublishedResult:
    """A figure that `source` reports, and that was not rerun. `by_replicate` has any parts of it, by label."""

    method: str
    metric: str
    mean: float
    source: str
    by_replicate: Mapping[str, float] = field(default_factory=dict)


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
    settings: Mapping[str, Any] = field(default_factory=dict)  # all that were in effect: defaults and violations too
    swept: Mapping[str, Any] = field(default_factory=dict)  # its own value of each setting that was given as a list
    measured: bool | None = None  # False for all that is simulated, by whomever; None where it wasn't recorded
    replicate_names: tuple[str, ...] = ()  # of recorded data, by the replicate's number
    published: tuple[PublishedResult, ...] = ()


@dataclass(frozen=True)
class MethodRecord:
    """A method as it was run. `reference` is how to load it again; None for a function that was passed in Python.

    One that ran in another Python has `packages`: the versions of that Python and of all that was installed there.
    `python` is then the interpreter as it was given, or None if the header of the method's file decided.
    """

    reference: str | None
    params: Mapping[str, str]  # each value as Python spells it
    code: str | None
    takes: tuple[str, ...]
    python: str | None = None
    packages: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FitCounts:
    """Distinct fits. A `cached` one was found finished in the run folder, and is not counted as `ok` too."""

    ok: int
    failed: int
    timeout: int
    cached: int


def from_stored(kind: type[T], stored: Mapping[str, Any]) -> T:
    """The dataclass `kind` from a `report.json` of any format."""
    try:
        return cast(T, from_plain(kind, migrations.report(stored)))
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


def from_plain(kind: Any, value: Any) -> Any:
    """A JSON value as the type `kind`. Among several dataclasses, its own `kind` key picks one."""
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _hints(kind)
        return kind(**{f.name: from_plain(hints[f.name], value[f.name]) for f in fields(kind) if f.name in value})
    if origin is tuple:
        return tuple(from_plain(arguments[0], item) for item in value)
    if origin is Mapping and arguments[1] is not Any:
        return {key: from_plain(arguments[1], item) for key, item in value.items()}
    if origin in (Union, types.UnionType) and is_dataclass(arguments[0]):
        return from_plain(next(option for option in arguments if option.kind == value["kind"]), value)
    return value
