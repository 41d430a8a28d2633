"""A method's way to a worker, which may have none of the user's files: packed here, and set up there."""

import io
import linecache
import marshal
import pickle
import sys
from collections.abc import Callable, Container, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from operator import attrgetter
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Literal

import cloudpickle
import numpy as np

from controlarm.core.errors import InputError
from controlarm.core.seeds import digest
from controlarm.engine.environments.remote import RemoteFunction, check_params
from controlarm.engine.fit import Source
from controlarm.engine.usercode.fingerprint import Fingerprint, Setting, content, fingerprint
from controlarm.engine.usercode.sources import ModuleText, TextLoader, is_library
from controlarm.methods.method import Method

BUILT_IN = "built-in"
_ABSENT = object()
_STAND_IN = f"from {__name__} import in_child\nglobals().update(in_child(__file__))\n"


@dataclass(frozen=True)
class Entry:
    """Where a worker finds `function` by importing, so that it needn't be picklable."""

    function: object
    module: str
    attribute: str


@dataclass(frozen=True, eq=False, kw_only=True)
class UserMethod(Method):
    fingerprint: Fingerprint = field(repr=False)
    entry: Entry | None = field(default=None, repr=False)

    @property
    def packages(self) -> Mapping[str, str]:
        return self.fingerprint.packages

    def companion(self, role: Literal["linear_twin", "untrained"]) -> Method | None:
        other = super().companion(role)
        if other is None:
            return None
        owner, way = self.function, ""
        while getattr(owner, role, None) is None and isinstance(owner, partial):
            owner, way = owner.func, f"{way}.func"
        entry = self.entry and Entry(other.function, self.entry.module, f"{self.entry.attribute}{way}.{role}")
        return replace(
            self, name=other.name, function=other.function, code=other.code, params=other.params, entry=entry
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class RemoteMethod(UserMethod):
    """One in another Python. `python` is as it was given, or None where the file's header decided."""

    python: str | None
    environment: Mapping[str, str]  # the versions of that Python and of all its packages
    published: bool = False  # The file is one of our adapters, so nothing of a user's goes into a fit.

    def with_params(self, **params: Any) -> Method:
        check_params(self.name, params)
        return super().with_params(**params)


@dataclass(frozen=True)
class PackedSetting:
    """A `Setting` with its owner and value pickled. `value` is None if pickle refuses it."""

    label: str
    owner: bytes
    name: str
    content: str
    value: bytes | None


@dataclass(frozen=True)
class Payload:
    """A pickled method, with the user's modules that it needs. Payloads of one `home` may share a process."""

    pickled: bytes
    modules: Mapping[str, ModuleText]
    home: str
    settings: tuple[PackedSetting, ...] = ()
    device: str = ""


class Pickler:
    """cloudpickle, told to send by value the user's code that a worker can't import, or would import changed.

    `sent` names the modules whose text goes to the worker. `lines` collects those of code sent by value.
    """

    def __init__(self, sent: Container[str] = (), edited: Container[str] = (), entry: Entry | None = None) -> None:
        self._sent, self._edited, self._entry = sent, edited, entry
        self._undo = ExitStack()
        self.lines: dict[str, list[str]] = {}

    def dumps(self, value: object) -> bytes:
        file = io.BytesIO()
        with self._undo:
            _Hooked(file, self._reduction).dump(value)
        return file.getvalue()

    def _reduction(self, value: Any) -> Any:
        if self._entry and value is self._entry.function:
            return _look_up, (self._entry.module, self._entry.attribute)
        if isinstance(value, ModuleType):
            if value.__name__ in self._sent:
                return import_module, (value.__name__,)
            self._send_by_value(value.__name__)
        elif isinstance(value, FunctionType | type):
            self._send_by_value(value.__module__)
            self._spell_annotations(value)
        elif isinstance(value, CodeType):  # cloudpickle would drop the file's name, which tracebacks need.
            self.lines[value.co_filename] = linecache.getlines(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)
        elif isinstance(value, np.ufunc):  # SciPy's name no module, and pickle may take a user's that imports one.
            for name, module in list(sys.modules.items()):
                namespace: dict[str, object] = getattr(module, "__dict__", {})
                if namespace.get(value.__name__) is value and is_library(name):
                    return _look_up, (name, value.__name__)
        return None

    def _spell_annotations(self, value: Any) -> None:
        """cloudpickle evaluates them, and from Python 3.14 they may name what is imported only for type checking."""
        if sys.version_info >= (3, 14) and isinstance(value, FunctionType):
            from annotationlib import Format, get_annotations

            try:
                get_annotations(value)
            except NameError:
                self._undo.callback(setattr, value, "__annotate__", value.__annotate__)
                value.__annotations__ = get_annotations(value, format=Format.STRING)

    def _send_by_value(self, name: str) -> None:
        imported_as_it_is = name in self._sent and name not in self._edited
        if imported_as_it_is or name not in sys.modules or is_library(name):
            return
        if name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self._undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])


class _Hooked(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, reduction: Callable[[Any], Any]) -> None:
        super().__init__(file)
        self._reduction = reduction

    def reducer_override(self, value: Any) -> Any:
        return self._reduction(value) or super().reducer_override(value)


def _look_up(module: str, attribute: str) -> Any:
    return attrgetter(attribute)(import_module(module))


class Packer:
    """Pickles each method once, and each source once for the fits in a row that share it."""

    def __init__(self) -> None:
        self._payloads: dict[str, Payload] = {}
        self._source: tuple[str, bytes] | None = None

    def method(self, version: str, method: Method) -> Payload:
        if version not in self._payloads:
            self._payloads[version] = _pack(method)
        return self._payloads[version]

    def source(self, source: Source) -> bytes:
        if self._source is None or self._source[0] != source.key:
            self._source = source.key, Pickler().dumps(source)
        return self._source[1]


def _pack(method: Method) -> Payload:
    plain = Method(method.name, method.function, method.kind, method.code, dict(method.params))
    device = str(method.params.get("device") or getattr(method.function, "device", ""))
    if method.kind != "user":
        return Payload(Pickler().dumps((plain, {}, {})), {}, BUILT_IN, device=device)
    if isinstance(method.function, RemoteFunction):  # Its modules are for the other Python, and not the worker.
        return Payload(Pickler().dumps((plain, {}, {})), {}, method.function.program.token, device=device)
    found = method.fingerprint if isinstance(method, UserMethod) else fingerprint(method.function)
    pickler = Pickler(found.modules, found.edited, getattr(method, "entry", None))
    # What the script defines goes by name too, so that the method's own process pool can find it.
    script = {each.name: each.value for each in found.settings if each.owner == "__main__"}
    script = {name: value for name, value in script.items() if _pickled(pickler, value)}
    settings = tuple(
        _packed(each, owner, pickler)
        for each in found.settings
        if each.owner != "__main__" and (owner := _pickled(pickler, each.owner))
    )
    try:
        pickler.dumps(plain)  # Collects the lines that go along, such as a notebook's cells.
        pickled = pickler.dumps((plain, script, dict(pickler.lines)))
    except Exception as error:
        raise InputError(
            f"{method.name} can't be sent to a worker process: {error}. "
            'Create that object inside the function, or give the method as "file.py:function".'
        ) from None
    # Methods share a process only if they agree on their modules, and on what is set in them.
    texts = {name: (module.path, module.hash) for name, module in found.modules.items()}
    home = digest(texts, {each.label: each.content for each in settings})
    return Payload(pickled, found.modules, home, settings, device)


def _packed(setting: Setting, owner: bytes, pickler: Pickler) -> PackedSetting:
    return PackedSetting(setting.label, owner, setting.name, content(setting.value), _pickled(pickler, setting.value))


def _pickled(pickler: Pickler, value: object) -> bytes | None:
    with suppress(Exception):
        return pickler.dumps(value)
    return None


class NotSent(InputError):
    """A value was set in memory, and this process can't be given it."""


def unpack(payload: Payload, script: Path) -> tuple[Method, ModuleType]:
    """The method, and a `__main__` module for it. `script` is a path at which files may be written."""
    method, defined = _load(payload)
    main = ModuleType("__main__")
    vars(main).update(defined)
    if defined or payload.settings:
        # A `spawn` or `forkserver` pool runs the main module's file in each of its processes. The user's own script
        # would start the audit again, so this one stands in for it.
        script.with_suffix(".pickle").write_bytes(pickle.dumps(payload))
        script.write_text(_STAND_IN)
        main.__file__ = str(script)
    return method, main


def in_child(script: str) -> dict[str, Any]:
    return _load(pickle.loads(Path(script).with_suffix(".pickle").read_bytes()))[1]


def _load(payload: Payload) -> tuple[Method, dict[str, Any]]:
    """The user's modules come from the payload, whatever is on the disk."""
    if payload.modules and not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder(payload.modules))
    method, defined, lines = pickle.loads(payload.pickled)
    # Those that can't be sent come last: one may differ only through another that it holds.
    for setting in sorted(payload.settings, key=lambda each: each.value is None):
        _apply(setting, method.name)
    for path in lines:
        _show_in_tracebacks(path, lines[path])
    return method, defined


def _apply(setting: PackedSetting, method: str) -> None:
    try:
        owner = pickle.loads(setting.owner)
        owner = import_module(owner) if isinstance(owner, str) else owner
    except (ImportError, AttributeError):
        return  # A method that uses what isn't here will fail by itself.
    own = (
        getattr(owner, setting.name, _ABSENT)
        if isinstance(owner, FunctionType)
        else vars(owner).get(setting.name, _ABSENT)
    )
    if own is not _ABSENT and content(own) == setting.content:
        return
    try:
        if setting.value is None:
            raise TypeError("it can't be pickled")
        setattr(owner, setting.name, pickle.loads(setting.value))
    except Exception as error:
        raise NotSent(
            f"{method} uses {setting.label}, whose value in memory differs from the one that its file gives, and "
            f"can't be sent to a worker process: {error}. Set it in the file or inside the function, or give the "
            'method as "file.py:function" to run the files as they are.'
        ) from None


class _Finder:
    def __init__(self, modules: Mapping[str, ModuleText]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        module = self._modules.get(name)
        if module is None or not module.path.endswith(".py"):
            return None
        _show_in_tracebacks(module.path, decode_source(module.text).splitlines(keepends=True))
        return TextLoader(name, module).spec()


def _show_in_tracebacks(path: str, lines: list[str]) -> None:
    linecache.cache[path] = sum(map(len, lines)), None, lines, path
