"""The environment that a file's PEP 723 header describes, which uv builds once."""

import ast
import logging
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from controlarm.core.errors import InputError
from controlarm.core.seeds import digest
from controlarm.core.text import printable
from controlarm.engine.local import guard
from controlarm.engine.usercode.sources import ModuleText

_BLOCK = re.compile(r"^# /// script\n((?:#(?: .*)?\n)+?)# ///$", re.MULTILINE)
_CONTROLARM = re.compile(r"\s*controlarm(?![\w.-])", re.IGNORECASE)
_PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
_READY = "ready"  # A folder without this file is what a killed build left.
log = logging.getLogger("controlarm")


def python_of(file: Path) -> str | None:
    """The interpreter that the file's header asks for. None if the file is to run in ours."""
    source = ModuleText.read(file)
    if b"# /// script" not in source.text or (header := _read(source)) is None:
        return None
    # The header of a file that uses controlarm is for running controlarm itself, as with `uv run`.
    if _imports_controlarm(source) or any(map(_CONTROLARM.match, header.get("dependencies", ()))):
        log.warning("%s", printable(f"{file.name} uses controlarm, so it runs in this Python, and not by its header."))
        return None
    # A path among the requirements starts from the file's folder.
    has_paths = bool(re.search(r"'(path|find-links)':|@ *(file:|\.)", repr(header)))
    name = digest(header, has_paths and str(file.parent), sys.version_info[:2], sys.platform)[:16]
    folder = environments_folder() / name
    try:
        if not _is_ready(folder):
            _build_once(folder, file, header)
    except OSError as error:
        raise InputError(
            f"the environment of {file.name} can't be built in {folder.parent}: {error}. "
            "Set CONTROLARM_CACHE to another folder, or make an environment yourself and give it with --python."
        ) from None
    return str(folder / _PYTHON)


def environments_folder() -> Path:
    """Turning the cache of fits off is no reason to install everything again."""
    from platformdirs import user_cache_path

    from controlarm.engine.store.cache import cache_folder

    return (cache_folder() or user_cache_path("controlarm")) / "environments"


def _imports_controlarm(source: ModuleText) -> bool:
    nodes = list(ast.walk(source.tree)) if source.tree else []
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return any(name.partition(".")[0] == "controlarm" for name in names)


def _read(source: ModuleText) -> dict[str, Any] | None:
    try:
        if not (block := _BLOCK.search(decode_source(source.text))):
            return None
        header = tomllib.loads("\n".join(line[2:] for line in block[1].split("\n")))
        listed = header.get("dependencies", [])
        if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
            raise ValueError(f"dependencies is {listed!r}")
    except (ValueError, SyntaxError) as error:
        raise InputError(
            f"the `# /// script` header of {source.path} can't be read: {error}. "
            'It holds TOML, as in: # dependencies = ["numpy==1.24.4"]'
        ) from None
    return header


def _is_ready(folder: Path) -> bool:
    return (folder / _READY).exists() and (folder / _PYTHON).exists()  # The Python that it links to may have gone.


def _build_once(folder: Path, file: Path, header: dict[str, Any]) -> None:
    from filelock import FileLock, Timeout

    for each in (folder.parent.parent, folder.parent):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("%s", printable(f"Waiting for another run, which is building the environment of {file.name}."))
        lock.acquire()
    try:
        if _is_ready(folder):
            return
        log.warning("%s", printable(f"Building the environment of {file.name} with uv, once, in {folder}."))
        shutil.rmtree(folder, ignore_errors=True)
        _uv(file, "venv", "--no-project", "--python", str(header.get("requires-python") or sys.executable), str(folder))
        # Asked for together, the newest NumPy would win, and the header's packages fall back to versions of long ago.
        for wanted in (("--requirements", str(file)), ("numpy",)):
            _uv(file, "pip", "install", "--python", str(folder / _PYTHON), *wanted)
        (folder / _READY).touch()
    finally:
        if not _is_ready(folder):
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def _uv(file: Path, *arguments: str) -> None:
    from uv import find_uv_bin

    # With our own Python first on the PATH, uv downloads none where ours will do.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    command = [find_uv_bin(), "--quiet", "--color", "never", *arguments]
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with guard.guarded(command, cwd=file.parent, env={**os.environ, "PATH": path}, **streams) as process:
        said = process.communicate()[0].decode(errors="replace").strip()
    if process.returncode:
        raise InputError(
            f"uv could not build the environment that the header of {file.name} asks for. Mend the header, or make "
            f"an environment yourself and give it with --python. uv said:\n{said[-2000:]}"
        )
