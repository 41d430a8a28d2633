"""What a user asks for: the keys of a config, and the arguments of `audit` that override them."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from controlarm.auditing.protocols.catalogue import ProtocolLike
from controlarm.core import migrations
from controlarm.core.arguments import MethodLike, PathLike, as_params, as_tuple, chosen, refuse_empty, spelled
from controlarm.core.errors import InputError, real_number, unknown, whole_number
from controlarm.read.options import ReadOptions
from controlarm.read.toml import read_toml
from controlarm.scenarios.catalogue import ScenarioLike

MOST_REPLICATES = 10_000
ConfigSource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Config:
    """Each field is a key of the file. `method` is the table of the audited method's own parameters.

    `scenarios` are all that any stage runs. `preset_scenarios` and `intervention_scenarios` each replace one of the
    preset's two lists, and leave the rest of it alone.
    """

    protocol: int | str | None = None
    preset: str = "quick"
    seed: int = 0
    stages: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    family: str | None = None
    preset_scenarios: tuple[str, ...] = ()
    intervention_scenarios: tuple[str, ...] = ()
    replicates: int | None = None
    variables: int | None = None
    rows: int | None = None
    controls: tuple[str, ...] = ()
    ablations: tuple[str, ...] = ()
    margin: float | None = None
    level: float | None = None
    name: str | None = None
    method: Mapping[str, Any] = field(default_factory=dict)
    methods: tuple[Mapping[str, Any], ...] = ()
    metrics: tuple[str, ...] = ()
    trials: int | None = None

    def __post_init__(self) -> None:
        for name, least in {"seed": 0, "replicates": 2, "variables": 3, "rows": 50, "trials": 1}.items():
            if getattr(self, name) is not None:
                object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        if (self.replicates or 0) > MOST_REPLICATES:
            raise InputError(
                f"{self.replicates:,} replicates are over the limit of {MOST_REPLICATES:,} a scenario. "
                "A few hundred decide all but the smallest leads."
            )
        for name in (
            "stages",
            "scenarios",
            "preset_scenarios",
            "intervention_scenarios",
            "controls",
            "ablations",
            "metrics",
        ):
            object.__setattr__(self, name, _names(name, getattr(self, name)))
        for name in ("margin", "level"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, real_number(name, getattr(self, name), most=0.25))
        if not isinstance(self.preset, str):
            raise InputError(f'preset must be a name such as "quick", not {self.preset!r}.')
        if self.name is not None and (not isinstance(self.name, str) or not self.name.strip()):
            raise InputError(f"name must be some text, not {self.name!r}.")
        if not isinstance(self.method, Mapping):
            raise InputError(f"method must be a table of the method's parameters, not {self.method!r}.")
        if not isinstance(self.methods, list | tuple) or not all(isinstance(each, Mapping) for each in self.methods):
            raise InputError(f"write each of the methods as a [[methods]] table, not as {self.methods!r}.")
        object.__setattr__(self, "methods", tuple(self.methods))

    @classmethod
    def load(cls, source: ConfigSource | None, protocol: object = None, stages: Collection[object] = ()) -> Self:
        """`protocol` and `stages` are those that will override its own, which an old config's meaning depends on."""
        if source is None or isinstance(source, Mapping):
            return cls._of(migrations.config(source or {}, protocol, stages))
        table = read_toml(Path(source))
        try:
            return cls._of(migrations.config(table, protocol, stages))
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def overridden(self, **given: Any) -> Self:
        """With the values that were given outright in place of its own. None stands for a value that was not given."""
        return replace(self, **{key: value for key, value in given.items() if value is not None})

    def to_dict(self) -> dict[str, Any]:
        """The keys that have a value."""
        return {
            "format": migrations.FORMAT,
            **{key: value for key, value in asdict(self).items() if value not in (None, (), {})},
        }

    @classmethod
    def _of(cls, given: Mapping[str, Any]) -> Self:
        known = [item.name for item in fields(cls)]
        for key, value in given.items():
            if key not in known:
                raise unknown("key", key, known)
            if key in ("stages", "scenarios", "metrics"):
                refuse_empty(key, value)
        return cls(**given)


@dataclass(frozen=True)
class Settings:
    """The arguments of `audit` that decide its plan. Those left unset come from `config`."""

    preset: str | None = None
    stages: tuple[Any, ...] = ()  # names, or a user's own stages
    seed: int | None = None
    controls: tuple[MethodLike, ...] = ()
    data: tuple[PathLike, ...] = ()
    card: PathLike | None = None
    read: ReadOptions = field(default_factory=ReadOptions)
    config: ConfigSource | None = None
    confirm: bool = False
    device: str | None = None
    scenarios: tuple[ScenarioLike, ...] = ()
    replicates: int | None = None
    ablations: tuple[MethodLike, ...] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    protocol: ProtocolLike | None = None
    family: str | None = None
    python: PathLike | None = None

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From arguments as users give them: one item or several, and None for what is left unset."""
        cleaned: dict[str, Any] = {key: as_tuple(given.get(key)) for key in ("controls", "ablations", "data")}
        cleaned |= {key: chosen(key, given.get(key)) for key in ("stages", "scenarios")}
        cleaned |= {"read": ReadOptions.of(given.get("read")), "params": as_params(given.get("params"))}
        if isinstance(given.get("config"), Mapping):
            cleaned["config"] = dict(given["config"])
        return cls(**given | cleaned)

    def merged(self, config: Config | None = None) -> Config:
        """`config`, or else its own, with what was asked for outright in place of those values."""
        config = config or Config.load(self.config, self.protocol, self.stages)
        return config.overridden(
            preset=self.preset,
            seed=self.seed,
            replicates=self.replicates,
            name=self.name,
            family=self.family,
            method={**config.method, **self.params},
        )

    def command(self, method: object, **more: object) -> str:
        """The shell command that audits `method` so, or the Python call where no command can say it."""
        return spelled("audit", method, {**vars(self), "read": self.read.given, **more})


def _names(key: str, given: Any) -> tuple[str, ...]:
    items = [given] if isinstance(given, str) else given
    if not isinstance(items, list | tuple | set) or not all(isinstance(item, str) for item in items):
        raise InputError(f"{key} must be a list of names, not {given!r}.")
    return tuple(dict.fromkeys(items))
