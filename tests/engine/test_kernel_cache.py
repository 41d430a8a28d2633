"""Numba's cache follows everything that goes into a kernel's machine code."""

import importlib
import sys

import pytest

KERNEL = "from controlarm.core.kernels import kernel\n"
FILES = {
    "__init__.py": "",
    "outer.py": KERNEL + "from lab.middle import g\nfrom lab.limits import N\n@kernel()\ndef f(): return g() * N",
    "middle.py": KERNEL + "from lab.inner import h\n@kernel()\ndef g(): return h()",
    "inner.py": "from numba.extending import register_jitable\n@register_jitable\ndef h(): return 1",
    "limits.py": "N = 1\nUNUSED = 3",
}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "lab").mkdir()
    for name, text in FILES.items():
        (tmp_path / "lab" / name).write_text(text)
    return tmp_path / "lab"


def as_in_a_new_process():
    """What the outer kernel returns, and whether it came from the cache."""
    from controlarm.core.kernels import _sources

    _sources.cache_clear()
    try:
        f = importlib.import_module("lab.outer").f
        return f(), bool(f.dispatcher.stats.cache_hits)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
            del sys.modules[name]


def test_a_change_to_what_a_kernel_calls_or_freezes_compiles_it_again(lab):
    assert as_in_a_new_process() == (1, False)
    for file, old, new, expected in [
        ("limits.py", "UNUSED = 3", "UNUSED = 4", (1, True)),
        ("middle.py", "return h()", "return h() + 10", (11, False)),
        ("inner.py", "return 1", "return 2", (12, False)),
        ("limits.py", "N = 1", "N = 2", (24, False)),
    ]:
        (lab / file).write_text((lab / file).read_text().replace(old, new))
        assert as_in_a_new_process() == expected
    assert as_in_a_new_process() == (24, True)
