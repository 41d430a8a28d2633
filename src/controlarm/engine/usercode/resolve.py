"""From what a user names or passes to a `Method`, with a fresh import for `file.py:function` and its like."""

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, NamespaceLoader, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from controlarm.core.arguments import PathLike
from controlarm.core.errors import InputError, unknown
from controlarm.engine.environments.header import python_of
from controlarm.engine.environments.interpreter import find_python
from controlarm.engine.environments.remote import Program, inquire
from controlarm.engine.usercode.fingerprint import fingerprint
from controlarm.engine.usercode.payload import Entry, RemoteMethod, UserMethod
from controlarm.engine.usercode.sources import ModuleText, TextLoader, is_local
from controlarm.methods.catalogue import BUILTINS, NAMES, PUBLISHED, builtin
from controlarm.methods.method import SUPPLIED, Method, signature


def resolve(method: str | Callable[..., Any] | Method, python: PathLike | None = None, /, **params: Any) -> Method:
    """The method behind a built-in or published name, `file.py:function`, `package.module:function` or a callable.

    A user's own or a published one runs in the interpreter `python`, if that is given.
    """
    if isinstance(method, Method):
        return method.with_params(**params)
    if isinstance(method, str):
        if method in BUILTINS:
            return builtin(method, **params)
        if method in PUBLISHED:
            return _load_published(method, python).with_params(**params)
        if not _names_code(method):
            raise unknown("method", method, NAMES)
        found = _load_elsewhere(method, python) or load(method)
    elif callable(method):
        if python is not None:
            raise InputError(
                f"{name_of(method)} is a function of this Python, so it can't run in another. "
                'With `python`, give it as "file.py:function".'
            )
        identity = fingerprint(method)
        found = UserMethod(name_of(method), method, "user", identity.code, fingerprint=identity)
    else:
        raise InputError(f'a method is a function, a built-in name or "file.py:function", not {type(method).__name__}.')
    _check_call(found.name, found.function, params)
    return found.with_params(**params)


def python_for(method: object, python: PathLike | None, among: Iterable[object]) -> PathLike | None:
    """A command's one interpreter is for the user's own methods. Only where there are none is it for published ones."""
    is_published = isinstance(method, str) and method in PUBLISHED
    return None if is_published and any(map(_names_code, among)) else python


def _names_code(method: object) -> bool:
    return isinstance(method, str) and (":" in method or method.endswith(".py"))


def refuse_unused_python(python: PathLike | None, methods: Iterable[Method]) -> None:
    if python is not None and not any(getattr(each, "python", None) == os.fspath(python) for each in methods):
        raise InputError(
            f'the interpreter "{python}" would run nothing: it is for published methods, and for those in files of '
            "your own, that name no other. Leave it out."
        )


def name_of(function: Any) -> str:
    if isinstance(function, partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


def _check_call(name: str, function: Callable[..., Any], params: dict[str, Any]) -> None:
    try:
        found = signature(function)
    except (TypeError, ValueError):
        raise InputError(f"{name} has no signature to read. Wrap it: def my_method(x, max_lag): ...") from None
    named = {key: None for key in (*SUPPLIED, *params) if key in found.parameters}
    try:
        found.bind(None, None, **named)
    except TypeError as error:
        raise InputError(
            f"{name}{found} can't be called with (x, max_lag): {error}. "
            "A method takes those two first, and any parameter of its own needs a default or a value."
        ) from None


def _located(reference: str) -> tuple[str, str, Path | None, list[Path]]:
    """Its two parts, the file that the first names, if any, and the folders to import from."""
    home, _, attribute = reference.rpartition(":")
    if not home or reference.endswith(".py") or not attribute:
        raise InputError(f'"{reference}" names no function. Write it as {reference.rstrip(":")}:my_method.')
    path = _existing_file(home) if home.endswith(".py") or re.search(r"[\\/]", home) else None
    folders = [path.parent, _package_root(path), Path.cwd()] if path else [Path.cwd()]
    return home, attribute, path, folders


def _load_elsewhere(reference: str, python: PathLike | None) -> RemoteMethod | None:
    """None if neither `python` nor a header in its file names another interpreter."""
    home, attribute, path, folders = _located(reference)
    interpreter = find_python(python) if python is not None else python_of(path) if path else None
    if interpreter is None:
        return None
    if path is None:
        module, file = home, None
    elif not is_local(str(path)):  # An installed file's neighbours are packages for this Python.
        module, file, folders = f"{path.stem}_method", str(path), []
    elif in_package := _name_in_package(path):
        module, file = in_package, None
    else:
        module, file = path.stem.replace(".", "_"), str(path)
    program = Program(interpreter, module, file, tuple(dict.fromkeys(map(str, folders))))
    return _remote(reference, program, home, attribute, python)


def _load_published(name: str, python: PathLike | None) -> RemoteMethod:
    """No folder goes on its path: an adapter may share its name with the package that it calls."""
    path = PUBLISHED[name].path
    interpreter = python_of(path) if python is None else find_python(python)
    program = Program(str(interpreter), f"{path.stem}_adapter", str(path), ())
    return replace(_remote(name, program, name, "method", python), published=True)


def _remote(name: str, program: Program, home: str, attribute: str, python: PathLike | None) -> RemoteMethod:
    function, found, packages = inquire(program, home, attribute)
    given = None if python is None else os.fspath(python)
    return RemoteMethod(name, function, "user", found.code, fingerprint=found, python=given, environment=packages)


def load(reference: str) -> UserMethod:
    """The function that `reference` names, imported into this Python from its files as they are now."""
    home, attribute, path, folders = _located(reference)
    with _fresh_imports(folders), _prints_to_stderr(), chdir(Path.cwd()):  # An import may change the folder.
        try:
            module = _import_file(path) if path else import_module(home)
        except (Exception, SystemExit) as error:
            raise _import_error(home, error) from None
        function = _function(module, attribute, home)
        found = fingerprint(function, [module.__name__, *_loaded_from_text()])
    entry = Entry(function, module.__name__, attribute)
    return UserMethod(reference, function, "user", found.code, fingerprint=found, entry=entry)


def _existing_file(home: str) -> Path:
    path = Path(home).expanduser().resolve()
    if not path.is_file():
        hint = str(unknown("file", path.name, sorted(file.name for file in path.parent.glob("*.py"))))
        nearest = re.search(r" Did you mean .*\?", hint)
        raise InputError(f'no file "{home}" (looked for {path}).{nearest[0] if nearest else ""}')
    return path


def _package_root(path: Path) -> Path:
    return next((folder for folder in path.parents if not (folder / "__init__.py").is_file()), path.parent)


def _name_in_package(path: Path) -> str | None:
    """The dotted name of a file whose relative imports need its package."""
    package = path.parent.relative_to(_package_root(path)).parts
    is_needed = package and re.search(rb"^\s*from\s+\.", path.read_bytes(), re.MULTILINE)
    return ".".join([*package, path.stem]) if is_needed else None


def _import_file(path: Path) -> ModuleType:
    if in_package := _name_in_package(path):
        return import_module(in_package)
    name = re.sub(r"\W", "_", path.stem)
    if name in sys.modules or name in sys.stdlib_module_names:
        name += "_method"
    loader = TextLoader(name, ModuleText.read(path))
    sys.modules[name] = module = module_from_spec(loader.spec())
    loader.exec_module(module)
    return module


def _function(module: ModuleType, attribute: str, home: str) -> Callable[..., Any]:
    found: Any = module
    for part in attribute.split("."):
        if not hasattr(found, part):
            names = [name for name in dir(found) if not name.startswith("_") and callable(getattr(found, name, None))]
            raise unknown(f"function in {home}:", part, names)
        found = getattr(found, part)
    if not callable(found):
        raise InputError(f"{home}:{attribute} is {type(found).__name__}, not a function.")
    return found


def _import_error(home: str, error: BaseException) -> InputError:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_local(frame.filename)]
    where = f" at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    if isinstance(error, SystemExit):
        return InputError(f'importing {home} exits{where}. Put what it runs under `if __name__ == "__main__":`.')
    if isinstance(error, SyntaxError):
        return InputError(f"importing {home} fails at {error.filename}, line {error.lineno}: SyntaxError: {error.msg}")
    return InputError(f"importing {home} fails{where}: {type(error).__name__}: {' '.join(str(error).split())}")


class _FromText:
    """Finds modules as Python does, and loads the user's own from their text."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader) and is_local(spec.origin):
            spec.loader = TextLoader(name, ModuleText.read(spec.origin))
        return spec


def _namespaces() -> Iterator[tuple[str, dict[str, Any]]]:
    """The loaded modules' globals, read so that no lazy module wakes."""
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType) and name not in ("__main__", "__mp_main__"):
            yield name, object.__getattribute__(module, "__dict__")


def _loaded_from_text() -> list[str]:
    return [name for name, namespace in _namespaces() if isinstance(namespace.get("__loader__"), TextLoader)]


def _loaded_from(folder: str) -> list[str]:
    """The user's Python modules under `folder`, and every namespace package of theirs."""
    files = {name: str(namespace.get("__file__")) for name, namespace in _namespaces()}
    names = [
        name for name, file in files.items() if file.startswith(folder) and file.endswith(".py") and is_local(file)
    ]
    packages = [name for name, namespace in _namespaces() if _is_local_namespace(namespace)]
    return names + packages


def _is_local_namespace(namespace: dict[str, Any]) -> bool:
    if not isinstance(namespace.get("__loader__"), NamespaceLoader):
        return False
    with suppress(KeyError):  # Its path can't be listed once its parent package has gone.
        return all(map(is_local, namespace["__path__"]))
    return True


@contextmanager
def _fresh_imports(folders: list[Path]) -> Iterator[None]:
    """Import from `folders` first, and anew. The modules that this process imported itself come back afterwards."""
    entries = list(dict.fromkeys(map(str, folders)))
    for name in _loaded_from_text():
        del sys.modules[name]
    theirs = {name: sys.modules.pop(name) for name in _loaded_from(entries[0])}
    finder = _FromText()
    sys.meta_path.insert(0, finder)
    sys.path[:0] = entries
    invalidate_caches()
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        sys.modules.update(theirs)
        for entry in entries:
            sys.path.remove(entry)
        # Kept for imports inside the function, but last, where they hide none of our dependencies.
        sys.path += [entry for entry in entries if entry not in sys.path]


@contextmanager
def _prints_to_stderr() -> Iterator[None]:
    """An import gets streams of its own, so that it may close or rewrap them."""
    sys.stdout.flush()
    saved = {number: os.dup(number) for number in (1, 2)}
    os.dup2(2, 1)
    out, errors = (open(2, "w", 1, "utf-8", "backslashreplace", closefd=False) for _ in saved)  # noqa: SIM115
    try:
        with redirect_stdout(out), redirect_stderr(errors):
            yield
    finally:
        for number, copy in saved.items():
            os.dup2(copy, number)
            os.close(copy)
