import os
import re
import traceback
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, and threaded linear algebra on shared cores is many times slower than one thread.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")

os.environ["CONTROLARM_CACHE"] = "off"  # Here, so that fixtures of every scope have it. A test may set a folder.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("CONTROLARM_DATA")
ABSENT = {name for name in ("torch", "mambapy", "tigramite", "dask", "distributed", "yfinance") if not find_spec(name)}


@pytest.fixture(autouse=True)
def no_real_data_unless_asked(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("CONTROLARM_DATA", str(tmp_path_factory.getbasetemp() / "no-data"))


@pytest.fixture
def real_data(no_real_data_unless_asked, monkeypatch):
    """The folder of real data sets, which the repository doesn't hold."""
    if not REAL_DATA or not Path(REAL_DATA).is_dir():
        pytest.skip("needs the real data sets: point CONTROLARM_DATA at their folder")
    monkeypatch.setenv("CONTROLARM_DATA", REAL_DATA)
    return Path(REAL_DATA)


def absent_extra(error):
    """The optional package whose absence explains this error, if any. The package's own bare import is no excuse."""
    if isinstance(error, pytest.Collector.CollectError):
        error = error.__cause__
    if isinstance(error, ModuleNotFoundError):
        importer = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        missing = None if importer.is_relative_to(Path(find_spec("controlarm").origin).parent) else error.name
    else:
        asked = re.search(r'needs the "(\w+)" extra', str(error))
        missing = {"finance": "yfinance"}.get(asked[1], asked[1]) if asked else None
    return missing if missing in ABSENT else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except Exception as error:
        if missing := absent_extra(error):
            pytest.skip(f"{item.name} needs {missing}")
        raise


class Module(pytest.Module):
    """A test file that is skipped if it imports an optional package that is absent."""

    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            if missing := absent_extra(error):
                pytest.skip(f"{self.path.name} needs {missing}", allow_module_level=True)
            raise


def pytest_pycollect_makemodule(module_path, parent):
    return Module.from_parent(parent, path=module_path)
