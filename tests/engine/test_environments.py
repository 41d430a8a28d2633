"""A method in another Python. The environment is made here: it borrows NumPy, and has nothing else."""

import io
import os
import signal
import subprocess
import sys
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest
from engine.kit import ONE, Chain, contents, execute, is_running, plan, wait_for
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, floating_dtypes, integer_dtypes
from scipy.sparse import csr_array

import controlarm as ca
from controlarm.auditing.entries import MethodEntry
from controlarm.auditing.planning import make_plan
from controlarm.auditing.settings import Settings
from controlarm.benchmarking.plan import named_methods
from controlarm.core.errors import InputError
from controlarm.core.scores import as_scores
from controlarm.engine.environments import wire
from controlarm.engine.environments.header import python_of
from controlarm.engine.keys import Keys
from controlarm.engine.usercode.resolve import resolve
from controlarm.methods.catalogue import PUBLISHED
from controlarm.runs.verify.at_hand import OwnCode, is_stand_in, method_at_hand

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and links")
X = Chain(0).load().series.x
PLAIN = "def method(x, max_lag):\n    return abs(x[:-1].T @ x[1:])\n"
ONLY_THERE = "import importlib.util\nassert not importlib.util.find_spec('scipy'), 'imported in the wrong Python'\n"


def environment(folder, numpy=True):
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/*/site-packages"))
    for part in Path(np.__file__).parents[1].glob("numpy*") if numpy else ():
        (site / part.name).symlink_to(part)
    (site / "loud.pth").write_text("import os; os.write(1, b'a start-up banner')\n")
    return folder / "bin" / "python"


@pytest.fixture
def python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return environment(tmp_path / "env")


def write(text, name="mine.py"):
    Path(name).write_text(dedent(text))
    return f"{name}:method"


def crossed(value):
    return wire.receive(io.BytesIO(wire.packed(value)))


def test_a_method_finds_the_programs_of_its_own_environment(python):
    method = write("""
        import shutil
        def method(x, max_lag):
            return {"values": abs(x[:-1].T @ x[1:]), "notes": shutil.which("python")}
    """)
    assert ca.discover(X, method, python=python).notes == (str(python),)


@given(arrays(floating_dtypes() | integer_dtypes() | st.just(bool), array_shapes(min_dims=0, min_side=0)))
def test_an_array_crosses_bit_for_bit(array):
    back = crossed(array.T)
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())


def test_values_keep_their_kinds_and_scores_their_labels():
    values = {"a": (1, [2.5, None]), 3: {"x\udc80"}, (1, 2): b"\0", "path": Path("p"), "big": 2**70, "inf": -np.inf}
    assert crossed(values) == values
    cells, names = np.arange(9.0).reshape(3, 3), ("u", "v", "w")
    frame = pd.DataFrame(cells, ["x2", "x0", "x1"], ["x1", "x0", "x2"])
    for returned in (frame, np.ma.masked_greater(cells, 4), csr_array(cells), cells.astype(object), list(cells)):
        assert np.array_equal(as_scores(crossed(returned), names, 1).values, as_scores(returned, names, 1).values)


def test_a_dict_stands_for_scores():
    assert ca.discover(X, lambda x, max_lag: {"values": np.eye(4), "notes": ["hello"]}).notes == ("hello",)
    with pytest.raises(InputError, match='Did you mean "pvalues"'):
        ca.discover(X, lambda x, max_lag: {"values": np.eye(4), "p_values": np.eye(4)})


def test_it_scores_as_in_process_whatever_it_prints_or_draws(python):
    write("def weight(): return 0.5", "lazy.py")
    text = """
        import functools, os, random, sys
        import numpy as np
        print("at import")

        def inner(x, max_lag, seed, episode, shape=None):
            from lazy import weight
            assert shape == (4, 4) and sys.stdin.read() == ""
            os.write(1, b"\\0" * 9)
            sys.stdout.close()
            os.chdir("/")
            values = abs(x[:-1].T @ x[1:]) + np.random.rand(*shape) + random.random() + seed + episode.sum()
            return {"values": values, "pvalues": 1 / (1 + values), "forecaster": lambda x: weight() * x}

        inner.untrained = lambda x, max_lag, shape=None: np.random.rand(*shape)
        method = functools.partial(inner, shape=(4, 4))
    """
    there = resolve(write(ONLY_THERE + dedent(text)), python)
    here = resolve(write(text, "same.py"))
    assert (there.takes("episode"), there.takes("intervened"), there.companion("linear_twin")) == (True, False, None)
    fits = plan(there, there.companion("untrained")), plan(here, here.companion("untrained"))
    write("def weight(): return 9", "lazy.py")  # What was read is what runs.
    results = execute(fits[0] + fits[1])[1]
    assert [result.traceback for result in results if result.status != "ok"] == []
    assert contents(results[:6]) == contents(results[6:])
    assert results[0].test_error == results[6].test_error > 0


def test_each_fault_costs_one_fit_and_leaves_no_process(python):
    reference = write("""
        import ctypes, os, subprocess, time
        time.sleep(0.6)

        def method(x, max_lag, seed):
            with open("pids", "a") as file:
                print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid, file=file)
            if seed == 1:
                print("last words")
                raise KeyError("no such thing")
            if seed == 2:
                if os.fork() == 0:
                    time.sleep(600)
                ctypes.string_at(0)
            if seed == 3:
                time.sleep(600)
            import slow
            return abs(x.T @ x)
    """)
    write("import time; time.sleep(0.6)", "slow.py")
    results = execute(plan(resolve(reference, python), replicates=4), execution=replace(ONE, timeout=0.5))[1]
    causes = ["", "KeyError: 'no such thing'", "the process crashed with SIGSEGV", "timed out after 0.5 s"]
    assert [result.cause for result in results] == causes
    assert "last words" in results[1].traceback
    for result, line in zip(results[1:], (10, 14, 16), strict=True):
        assert f'mine.py", line {line}' in result.traceback
        assert "child.py" not in result.traceback
    wait_for(lambda: not any(map(is_running, Path("pids").read_text().split())))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_discover_leaves_no_process(python, stop):
    write("""
        import os, re, subprocess

        def method(x, max_lag):
            with open("pid", "w") as file:
                print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid, file=file)
            os.rename("pid", "pids")
            re.match("(a*)*b", "a" * 99)
    """)
    script = f"""
        import signal, sys; sys.path.insert(0, {str(Path(ca.__file__).parents[1])!r})
        signal.signal(signal.SIGINT, signal.default_int_handler)
        from controlarm.engine.usercode.resolve import resolve
        resolve("mine.py:method", {str(python)!r}).function(0, 1)
    """
    with subprocess.Popen([sys.executable, "-c", dedent(script)], stderr=subprocess.DEVNULL) as run:
        wait_for(Path("pids").exists)
        run.send_signal(stop)
    wait_for(lambda: not any(map(is_running, Path("pids").read_text().split())))


@pytest.mark.slow
def test_a_changed_file_or_package_is_a_change_of_the_method(python):
    # The power is on the diagonal, where no repeat would notice it.
    text = "import numpy as np\nPOWER = int(open('power').read())\n" + PLAIN.replace("abs", "POWER * np.eye(4) + abs")
    Path("power").write_text("1")

    def cached():
        return execute(plan(resolve(write(text), python), replicates=2), Path("run"))[0].cached

    assert (cached(), cached()) == (0, 2)
    Path("power").write_text("2")
    assert cached() == 0
    before = resolve(write(text + "# a comment"), python)
    assert before.code == resolve(write(text), python).code
    (next(Path("env").glob("lib/*/site-packages")) / "unused-2.0.dist-info").mkdir()
    after = resolve(write(text), python)
    assert (after.environment["unused"], after.environment["numpy"]) == ("2.0", np.__version__)
    assert after.code != before.code


def test_bad_input_is_refused_before_any_fit(python):
    good, script = write(PLAIN), Path("script")
    script.write_text("#!/bin/sh\necho hello\n")
    script.chmod(0o755)
    cases = [
        (good, "nowhere/python", {}, 'no Python at "nowhere/python"'),
        (good, 3.8, {}, "must be the path of an interpreter"),
        (good, "./script", {}, "did not start as Python 3.8"),
        (good, environment(Path("bare").absolute(), numpy=False), {}, "can't import NumPy.*pip install numpy"),
        (good, "env", {"trees": object()}, "can't be given its parameter trees"),
        ("mine.py:metod", python, {}, 'Did you mean "method"'),
        (write("\nimport controlarm", "ours.py"), python, {}, "ours.py, line 2: ModuleNotFoundError.*return a dict"),
        (write("def method(x): pass", "short.py"), python, {}, r"method\(x\) can't be called"),
        (lambda x, max_lag: x, python, {}, "a function of this Python"),
        ("lasso", python, {}, "would run nothing"),
    ]
    for method, interpreter, params, message in cases:
        with pytest.raises(InputError, match=message):
            ca.discover(X, method, python=interpreter, **params)


@pytest.mark.slow
def test_every_command_takes_an_interpreter(python):
    reference = write(ONLY_THERE + PLAIN)
    expected = ca.discover(X, write(PLAIN, "same.py")).values
    assert np.array_equal(ca.discover(X, reference, python=python).values, expected)
    assert len(ca.find_edges(X, reference, python=python, adjust="none", null="none", top=3).edges) == 3
    assert ca.check(reference, python=python).ok
    settings = Settings.of(python=python, controls=[write(ONLY_THERE + PLAIN, "rival.py")], stages=["baselines"])
    records = make_plan(reference, settings).methods
    assert [record.python for record in records.values()] == [str(python)] * 2
    assert f"--python {python}" in settings.command(reference)

    Path("table.toml").write_text(f'[[methods]]\nmethod = "{reference}"\npython = "env/bin/python"\n')
    ca.benchmark(config="table.toml", scenarios=["chain"], replicates=2, out="run", jobs=1, progress=False)
    record = ca.load_run("run").plan.methods[reference]
    assert (record.python, record.packages["numpy"]) == ("env/bin/python", np.__version__)
    assert method_at_hand("mine", record, OwnCode(imported=True)).code == record.code
    assert is_stand_in(method_at_hand("mine", record, OwnCode()))


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """uv has no index, and finds two wheels: `tiny`, and one that lends our NumPy."""
    monkeypatch.chdir(tmp_path)
    lent = next(environment(tmp_path / "lent").parents[1].glob("lib/*/site-packages"))
    for name, file, text in (("numpy", "lent.pth", f"{lent}\n"), ("tiny", "tiny.py", "FACTOR = 7\n")):
        with zipfile.ZipFile(f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(file, text)
            wheel.writestr(f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
            wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")
    for name in [name for name in os.environ if name.startswith("UV_")]:
        monkeypatch.delenv(name)
    Path("uv.toml").write_text(f'no-index = true\noffline = true\nfind-links = ["{tmp_path}"]\ncache-dir = "uv"\n')
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("CONTROLARM_CACHE", str(tmp_path / "cache"))


def header(*dependencies):
    return f"# /// script\n# dependencies = {list(dependencies)}\n# ///\n"


def test_a_header_gets_its_environment_once(wheels, caplog):
    text = header("tiny==1.0") + "import tiny\ndef method(x, max_lag): return [[tiny.FACTOR] * 4] * 4\n"
    Path("mine.py").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    with ThreadPoolExecutor(2) as two_runs:
        (interpreter,) = set(two_runs.map(python_of, [Path("mine.py").absolute()] * 2))
    entry = MethodEntry("mine.py:method")
    assert entry.record(entry.resolved()).packages["tiny"] == "1.0"
    assert ca.discover(X, write(text + "# edited")).values[0, 1] == 7
    assert caplog.text.count("Building the environment of mine.py") == 1
    (Path(interpreter).parents[1] / "ready").unlink()  # As a killed build leaves it.
    assert python_of(Path("mine.py").absolute()) == interpreter
    assert caplog.text.count("Building") == 2


def test_a_header_that_fails_says_why_and_keeps_nothing(wheels):
    with pytest.raises(InputError, match=r"(?s)could not build.*tiny==2"):
        resolve(write(header("tiny==2") + PLAIN))
    assert not [path for path in Path("cache/environments").iterdir() if path.is_dir()]
    with pytest.raises(InputError, match=r"header of .*mine.py can't be read"):
        resolve(write("# /// script\n# dependencies = [tiny]\n# ///\n" + PLAIN))


def test_a_header_yields_to_an_interpreter_and_to_a_use_of_controlarm(wheels, python, caplog):
    assert resolve(write(header("absent") + PLAIN), python).python == str(python)
    for start in (header("absent") + "from controlarm import Scores\n", header("controlarm>=0.1")):
        assert resolve(write(start + PLAIN)).function.__name__ == "method"
    assert caplog.text.count("runs in this Python") == 2
    assert not Path("cache").exists()


def test_a_header_decides_the_version_of_numpy(wheels):
    """Were our NumPy asked for beside it, uv would take the newest NumPy, and the old package that allows that."""
    for name, version, needs in (("numpy", "2.0", ""), ("picky", "1.0", ""), ("picky", "2.0", "numpy<2")):
        with zipfile.ZipFile(f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            info, needed = f"{name}-{version}.dist-info", f"Requires-Dist: {needs}\n" * bool(needs)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needed}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")
    packages = resolve(write(header("picky") + PLAIN)).environment
    assert packages["picky"] == "2.0"


LINGAM = """
import numpy as np

class VARLiNGAM:
    def __init__(self, lags, criterion, prune, random_state):
        pass

    def fit(self, x):
        self.adjacency_matrices_ = np.zeros((2, 4, 4))  # [lag, effect, cause], with one lag chosen
        self.adjacency_matrices_[:, 2, 0] = 0.25, -0.5
        return self
"""


@pytest.fixture
def with_lingam(python):
    """A stand-in for the package that an adapter of the same name calls."""
    (next(python.parents[1].glob("lib/*/site-packages")) / "lingam.py").write_text(LINGAM)
    return python


def test_a_published_method_is_used_by_its_name_in_the_environment_given(with_lingam):
    write("raise SystemExit('a file in the current folder is no package')", "lingam.py")
    scores = ca.discover(X, "lingam", max_lag=3, python=with_lingam, prune=True)
    assert (scores.values[0, 2].tolist(), scores.values.sum(), scores.lag0[0, 2]) == ([0.5, 0, 0], 0.5, 0.25)
    method = resolve("lingam", with_lingam)
    assert method.name == "lingam" and Keys().shareable(method)
    with pytest.raises(InputError, match='Did you mean "prune"'):
        method.with_params(prunes=True)


def test_an_environment_without_the_published_package_is_refused(python):
    with pytest.raises(InputError, match=r"importing cuts-plus in .* fails.*No module named"):
        ca.check("cuts-plus", python=python)


def test_the_interpreter_of_your_own_method_is_not_used_for_a_published_rival(with_lingam, tmp_path, monkeypatch):
    monkeypatch.setattr("controlarm.engine.usercode.resolve.python_of", lambda path: str(with_lingam))
    own = environment(tmp_path / "own")
    _, methods = named_methods([write(PLAIN), "lingam"], {}, None, own)
    plan = make_plan("mine.py:method", Settings.of(python=own, controls=["lingam"], stages=["baselines"]))
    for mine, rival in (methods.values(), (plan.candidate, plan.rivals["lingam"])):
        assert (mine.function.program.python, rival.function.program.python) == (str(own), str(with_lingam))
        assert not Keys().shareable(mine)


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_adapter_pins_its_package_and_needs_nothing_of_ours(name):
    text = PUBLISHED[name].path.read_text(encoding="utf-8")
    assert text.startswith("# /// script") and f'"{PUBLISHED[name].package}==' in text and "controlarm" not in text
