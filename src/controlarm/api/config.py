"""An audit's settings, from a TOML file or a dict."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from controlarm.core.errors import InputError, real_number, unknown, whole_number

FORMAT = 1
ConfigSource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Config:
    """Each field is a key of the file. `method` is the table of the candidate's own parameters."""

    preset: str = "quick"
    seed: int = 0
    stages: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    systems: int | None = None
    variables: int | None = None
    rows: int | None = None
    controls: tuple[str, ...] = ()
    margin: float = 0.01
    level: float = 0.05
    method: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, least in {"seed": 0, "systems": 3, "variables": 3, "rows": 50}.items():
            if getattr(self, name) is not None:
                object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        for name in ("stages", "scenarios", "controls"):
            object.__setattr__(self, name, _names(name, getattr(self, name)))
        for name in ("margin", "level"):
            object.__setattr__(self, name, real_number(name, getattr(self, name), most=0.25))
        if not isinstance(self.preset, str):
            raise InputError(f'preset must be a name such as "quick", not {self.preset!r}.')
        if not isinstance(self.method, Mapping):
            raise InputError(f"method must be a table of the candidate's parameters, not {self.method!r}.")

    @classmethod
    def load(cls, source: ConfigSource | None) -> Self:
        if source is None or isinstance(source, Mapping):
            return cls._of(source or {})
        try:
            return cls._of(tomllib.loads(Path(source).read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise InputError(f"{source} can't be read: {error.strerror}.") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{source} is not TOML in UTF-8: {error}.") from None
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def _of(cls, table: Mapping[str, Any]) -> Self:
        given = dict(table)
        if (version := given.pop("format", FORMAT)) != FORMAT:
            raise InputError(f"the config has format {version!r}, and this controlarm reads format {FORMAT}.")
        known = [item.name for item in fields(cls)]
        for key in given:
            if key not in known:
                raise unknown("key", key, known)
        return cls(**given)


def _names(key: str, given: Any) -> tuple[str, ...]:
    items = [given] if isinstance(given, str) else given
    if not isinstance(items, list | tuple | set) or not all(isinstance(item, str) for item in items):
        raise InputError(f"{key} must be a list of names, not {given!r}.")
    return tuple(dict.fromkeys(items))
