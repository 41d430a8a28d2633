import os
import shutil
import subprocess
import sys
from pathlib import Path

import controlarm


def test_kernels_compile_once_and_say_so_where_the_package_cannot_keep_them(tmp_path):
    package = shutil.copytree(
        Path(controlarm.__file__).parent, tmp_path / "controlarm", ignore=shutil.ignore_patterns("__pycache__")
    )
    (
        package / "scenarios" / "systems" / "__pycache__"
    ).touch()  # A file in its place stops even root from writing there.
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(tmp_path), "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", "import controlarm; controlarm.simulate('chain')"]
    first, second = (subprocess.run(command, env=environment, capture_output=True, text=True, check=True) for _ in "12")
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
