import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, and threaded linear algebra on shared cores is many times slower than one thread.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("CONTROLARM_DATA")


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
