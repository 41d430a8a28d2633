"""An earlier release, from git's history, for timing against. It is kept in build/, so its kernels compile once."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMITS = {"0.1": "a75a842", "0.2": "ffa1a77"}
LAST = "0.2"


def checkout(version: str = LAST) -> Path:
    commit = COMMITS[version]
    folder = ROOT / "build" / "releases" / commit
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not folder.exists():
        archive = subprocess.run(["git", "archive", commit, "src", "benchmarks"], cwd=ROOT, stdout=subprocess.PIPE)
        if archive.returncode:
            sys.exit(f"This needs commit {commit} from git's history. In a shallow clone: git fetch --unshallow")
        draft = tempfile.mkdtemp(dir=folder.parent)
        subprocess.run(["tar", "-x", "-C", draft], input=archive.stdout, check=True)
        Path(draft).rename(folder)
    return folder


def environment(version: str = LAST) -> dict[str, str]:
    """One in which Python imports that release."""
    return os.environ | {"PYTHONPATH": str(checkout(version) / "src")}
