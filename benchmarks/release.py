"""The first release's source, for timing against."""

import os
import subprocess
from pathlib import Path

RELEASE = "a75a842"


def environment(folder: Path) -> dict[str, str]:
    """One in which Python imports the release: from CONTROLARM_RELEASE, or from git's history by way of `folder`."""
    source = os.environ.get("CONTROLARM_RELEASE")
    if not source:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x", "-C", str(folder)], input=archive, check=True)
        source = str(folder / "src")
    return os.environ | {"PYTHONPATH": source}
