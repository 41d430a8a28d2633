"""Identifying a user's method, so that a result is reused only for the code that gave it.

Two views go into the hash. The live objects cover closures, scripts, notebooks and whatever was set after import.
The text of the user's modules covers what they import later, and what no attribute name gives away.
"""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from controlarm.core.seeds import digest
from controlarm.usercode.bytecode import hidden_code, nested
from controlarm.usercode.imports import ImportGraph, compiled
from controlarm.usercode.objects import Opaque, Walk, is_importable, singleton_name
from controlarm.usercode.packages import installed_versions
from controlarm.usercode.sources import ModuleText

Setting = tuple[str | type, str, Any]  # a module's name or a class, an attribute, and its value


@dataclass(frozen=True)
class Fingerprint:
    """`code` is the hash, or None for the `reason` given. The rest is what a worker needs to run that same code."""

    code: str | None
    reason: str
    modules: Mapping[str, ModuleText]
    packages: Mapping[str, str]
    edited: frozenset[str]  # modules whose files have changed since this process imported them
    settings: tuple[Setting, ...]  # the globals in use, which may have been set after import


def fingerprint(function: Any, just_imported: Iterable[str] = ()) -> Fingerprint:
    """Identify `function`. `just_imported` names the modules, if any, that were loaded afresh to get it."""
    fresh = list(just_imported)
    walk, live, reason = Walk(just_imported=bool(fresh)), "", ""
    try:
        live = walk.whole(function)
    except Opaque as error:
        reason = str(error)
    except Exception as error:  # Reading an object runs its own code, which may raise anything.
        reason = f"reading its objects raised {type(error).__name__}"
    graph = ImportGraph()
    for each in walk.functions:
        graph.add_code(each.__code__, each.__globals__.get("__package__"))
    reason = reason or _hidden_code(walk.functions, graph)
    for name in [*fresh, *_homes(walk)]:
        graph.add_module(name)
    packages = installed_versions(graph.others | {name.partition(".")[0] for name in walk.libraries})
    texts = {name: module.hash for name, module in graph.modules.items()}
    edited = frozenset(each.__globals__["__name__"] for each in walk.functions if _edited(each, graph.modules))
    settings = () if fresh else tuple(_settings(walk, graph.modules, edited))
    return Fingerprint(
        None if reason else digest(live, texts, packages), reason, graph.modules, packages, edited, settings
    )


def describe(value: Any) -> str | None:
    """A parameter's content as text; None if it can't be read."""
    if callable(value):
        return fingerprint(value).code
    with suppress(Exception):
        return Walk().whole(value)
    return None


def _homes(walk: Walk) -> list[str]:
    """The importable modules that the objects came from."""
    namespaces = [each.__globals__ for each in walk.functions]
    namespaces += [getattr(sys.modules.get(cls.__module__), "__dict__", {}) for cls in walk.classes]
    return [each["__name__"] for each in namespaces if is_importable(each)] + [each.__name__ for each in walk.modules]


def _hidden_code(functions: list[FunctionType], imported_inside: ImportGraph) -> str:
    codes = [(each.__name__, each.__code__) for each in functions]
    codes += [(name, code) for name, module in imported_inside.modules.items() if (code := compiled(module))]
    for name, code in codes:
        if means := hidden_code(code):
            return f"{name} uses {means} to run code that can't be seen"
    return ""


def _edited(function: FunctionType, modules: Mapping[str, ModuleText]) -> bool:
    module = modules.get(function.__globals__.get("__name__", ""))
    if module is None or function.__code__.co_filename != function.__globals__.get("__file__"):
        return False
    code = compiled(module)
    return code is None or function.__code__ not in nested(code)


def _settings(walk: Walk, modules: Mapping[str, ModuleText], edited: frozenset[str]) -> Iterable[Setting]:
    namespaces = {id(namespace): namespace for namespace, _ in walk.globals}
    for place, name in dict.fromkeys((id(namespace), name) for namespace, name in walk.globals):
        home, value = namespaces[place].get("__name__", ""), namespaces[place][name]
        defined_here = getattr(value, "__module__", None) == home and getattr(value, "__name__", None) == name
        if home == "__main__":
            if defined_here:  # So that the method's own process pool can find the function by its name.
                yield home, name, value
        elif home in modules and (home in edited or not defined_here) and not _is_a_marker(value):
            yield home, name, value
    for cls in walk.classes:
        if cls.__module__ in modules:
            public = ((name, value) for name, value in vars(cls).items() if not name.startswith("_"))
            yield from ((cls, name, value) for name, value in public if type(value) in (bool, int, float, str))


def _is_a_marker(value: Any) -> bool:
    """Whether only the object's identity matters, which a copy would lose."""
    return type(value) is object or singleton_name(getattr(value, "__self__", value)) is not None
