"""Getting a method to a worker, which may have none of the user's files."""

import hashlib
import linecache
import logging
import pickle
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import decode_source

from controlarm.core.errors import InputError
from controlarm.core.seeds import digest
from controlarm.fits import Source
from controlarm.methods.method import Method
from controlarm.usercode.fingerprint import fingerprint
from controlarm.usercode.pickling import Pickler
from controlarm.usercode.sources import ModuleText, TextLoader
from controlarm.usercode.user import UserMethod

BUILT_IN = "built-in"
log = logging.getLogger("controlarm")


@dataclass(frozen=True)
class Payload:
    """A pickled method, with the user's modules that it needs. Payloads of one `home` may share a process."""

    pickled: bytes
    modules: Mapping[str, ModuleText]
    home: str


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


def unpack(payload: Payload) -> Method:
    """The method, in a worker. The user's modules come from the payload, whatever is on the disk."""
    if payload.modules and not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder(payload.modules))
    method, settings, lines = pickle.loads(payload.pickled)
    for owner, name, value in settings:
        setattr(import_module(owner) if isinstance(owner, str) else owner, name, value)
    for path in lines:
        _show_in_tracebacks(path, lines[path])
    return method


def _pack(method: Method) -> Payload:
    plain = Method(method.name, method.function, method.kind, method.code, dict(method.params))
    if method.kind != "user":
        return Payload(Pickler().dumps((plain, (), {})), {}, BUILT_IN)
    found = method.fingerprint if isinstance(method, UserMethod) else fingerprint(method.function)
    if method.code is None and found.reason:
        log.warning(
            "%s can't be identified, as %s. Its results won't be reused by a later run.", method.name, found.reason
        )
    pickler = Pickler(found.modules, found.edited, getattr(method, "entry", None))
    # A global that can't be pickled, such as an open file, is made anew by the worker's import.
    settings = [setting for setting in found.settings if pickler.can_dump(setting)]
    try:
        pickler.dumps(plain)  # Collects the lines that go along, such as a notebook's cells.
        pickled = pickler.dumps((plain, settings, dict(pickler.lines)))
    except Exception as error:
        raise InputError(
            f"{method.name} can't be sent to a worker process: {error}. "
            'Create that object inside the function, or give the method as "file.py:function".'
        ) from None
    # Methods share a process only if they agree on their modules, and on what is set in them.
    texts = {name: (module.path, module.hash) for name, module in found.modules.items()}
    state = hashlib.sha256(pickler.dumps([setting for setting in settings if setting[0] != "__main__"]))
    return Payload(pickled, found.modules, home=digest(texts, state.hexdigest()))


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
