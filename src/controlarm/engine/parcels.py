"""Getting a method to a worker, which may have none of the user's files."""

import hashlib
import linecache
import logging
import pickle
import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import decode_source

from controlarm.core.errors import InputError
from controlarm.core.seeds import digest
from controlarm.engine.pickling import Pickler
from controlarm.engine.tasks import Parcel
from controlarm.fits import Source
from controlarm.methods.fingerprint import fingerprint
from controlarm.methods.method import Method
from controlarm.methods.sources import ModuleText, TextLoader
from controlarm.methods.user import UserMethod

BUILT_IN = "built-in"
log = logging.getLogger("controlarm")


class Packer:
    """Pickles each method once, and each source once for the fits in a row that share it."""

    def __init__(self) -> None:
        self._parcels: dict[str, Parcel] = {}
        self._source: tuple[str, bytes] | None = None

    def method(self, version: str, method: Method) -> Parcel:
        if version not in self._parcels:
            self._parcels[version] = _pack(method)
        return self._parcels[version]

    def source(self, source: Source) -> bytes:
        if self._source is None or self._source[0] != source.key:
            self._source = source.key, Pickler().dumps(source)
        return self._source[1]


def unpack(parcel: Parcel) -> Method:
    """The method, in a worker. The user's modules come from the parcel, whatever is on the disk."""
    if parcel.modules and not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder(parcel.modules))
    method, settings, lines = pickle.loads(parcel.pickled)
    for owner, name, value in settings:
        setattr(import_module(owner) if isinstance(owner, str) else owner, name, value)
    for path in lines:
        _show_in_tracebacks(path, lines[path])
    return method


def _pack(method: Method) -> Parcel:
    plain = Method(method.name, method.function, method.kind, method.code, dict(method.params))
    if method.kind != "user":
        return Parcel(Pickler().dumps((plain, (), {})), {}, BUILT_IN)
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
    return Parcel(pickled, found.modules, home=digest(texts, state.hexdigest()))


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
