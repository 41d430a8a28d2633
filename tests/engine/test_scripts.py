"""Runs in a process of their own: from a script, interrupted, and killed."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time

import psutil
import pytest
from engine.kit import TWO, contents, execute, is_running, lagged_correlation, light, plan, wait_for

from controlarm.core.progress import Progress
from controlarm.engine.fit import perform
from controlarm.engine.run import Execution
from controlarm.engine.store.reader import read_run

HEADER = "import os, subprocess, sys, time\nfrom pathlib import Path\nfrom engine.kit import *\n"


@pytest.fixture
def launch(tmp_path):
    """Starts a script, without a `__main__` guard, in `tmp_path` and in a process group of its own."""
    started = []

    def start(text, *, inline=False, **variables):
        (tmp_path / "script.py").write_text(HEADER + text)
        (tmp_path / "tmp").mkdir(exist_ok=True)
        command = [sys.executable, "-c", HEADER + text] if inline else [sys.executable, "script.py"]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(tmp_path / "tmp")} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=env, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def family(process):
    return [child.pid for child in psutil.Process(process.pid).children(recursive=True)]


def stored(folder):
    time.sleep(0.1)  # It is polled, and each read holds up the run's commits.
    fits = read_run(folder).table().measured() if (folder / "plan.json").exists() else []
    return [result for _, result in fits if result]


@pytest.mark.parametrize(("inline", "start"), [(False, "forkserver"), (True, "spawn"), (True, "fork")])
def test_a_script_needs_no_guard_and_its_method_may_have_a_pool(launch, inline, start):
    script = f"""
import multiprocessing
print("once")
class Answer(int): ...
def set_up(n):
    global POWER
    POWER = n
def power(n):
    return Answer(n**POWER)
def method(x, max_lag):
    with multiprocessing.get_context("{start}").Pool(1, set_up, [2]) as pool:
        return np.reshape(pool.map(power, range(16)), (4, 4))
tally, (result,) = execute(plan(method, replicates=1))
print(result.traceback or result.values.max())
"""
    short = tempfile.gettempdir()  # A fork server's socket may have a path of only about 100 bytes.
    assert launch(script, inline=inline, TMPDIR=short).communicate(timeout=120) == ("once\n225.0\n", "")


def test_a_files_method_may_spawn_processes_and_use_joblib(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "pooled.py").write_text("""
import multiprocessing
def square(n):
    return n * n
def method(x, max_lag):
    from joblib import Parallel, delayed
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return [pool.map(square, range(4)), Parallel(2)(delayed(square)(n) for n in range(4))] * 2
""")
    _, (result,) = execute(plan(f"{tmp_path}/pooled.py:method", replicates=1))
    assert result.status == "ok", result.traceback
    assert result.values.tolist() == [[0, 1, 4, 9]] * 4


HANGS_ON_THE_FOURTH = """
def method(x, max_lag, seed):
    if seed == 3:
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        Path("hanging").touch()
        sum(range(1 << 60))  # Holds the interpreter's lock.
    time.sleep(0.3)  # Quicker fits are sent in batches, and stored when the whole batch has ended.
    return abs(x[:4])
execute(plan(method, replicates=9), Path("run"))
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_ending_a_run_keeps_its_fits_and_leaves_nothing_behind(launch, tmp_path, how):
    # A shell starts a background job with Ctrl-C ignored, and the script would inherit that from the test run.
    as_on_a_terminal = "\nimport signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = launch(as_on_a_terminal + HANGS_ON_THE_FOURTH)
    wait_for(lambda: (tmp_path / "hanging").exists() and len(stored(tmp_path / "run")) == 3)
    children = family(process)
    process.send_signal(how)
    _, errors = process.communicate(timeout=60)
    wait_for(lambda: not any(map(is_running, children)) and not list((tmp_path / "tmp").iterdir()))
    assert len(stored(tmp_path / "run")) == 3
    if how == signal.SIGINT:
        assert errors.endswith(f"kept in {tmp_path / 'run'}: run the same command again to go on.\n")


@pytest.mark.slow
def test_a_run_killed_at_random_moments_resumes_to_the_unbroken_result(launch, tmp_path):
    script = """
def slow(x, max_lag):
    time.sleep(0.04)
    return lagged_correlation(x, max_lag)
print(execute(plan(slow, light(lagged_correlation), replicates=100), Path("run"), TWO)[0])
"""
    moments, kept = random.Random(0), 0
    for _ in range(2):
        process = launch(script)
        wait_for(lambda kept=kept: len(stored(tmp_path / "run")) > kept)
        time.sleep(moments.uniform(0, 0.2))
        children = family(process)
        os.killpg(process.pid, signal.SIGKILL)
        wait_for(lambda children=children: not any(map(is_running, children)))
        kept = len(stored(tmp_path / "run"))
    output, _ = launch(script).communicate(timeout=120)
    assert f"ok={200 - kept}, failed=0, timeout=0, cached={kept}" in output
    unbroken = map(perform, plan(lagged_correlation, lagged_correlation, replicates=100))
    assert contents(stored(tmp_path / "run")) == contents(unbroken)


def test_on_a_cold_cache_one_worker_compiles_and_says_so_once(tmp_path, monkeypatch, caplog):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "cold.py").write_text("""
import time, numba.extending
from controlarm.core.kernels import kernel
def slow_to_compile(): ...
@numba.extending.overload(slow_to_compile)
def _():
    with open(__file__ + ".log", "a") as log:
        log.write("compiled ")
    time.sleep(1)
    return lambda: 1
def one():
    return slow_to_compile()
one = kernel()(one)
one.py_func.__module__ = "controlarm.core.kernels"
""")

    def uses_kernel(x, max_lag):
        import cold

        return abs(x[:4]) * cold.one()

    assert execute(plan(light(uses_kernel), replicates=4), execution=TWO)[0].ok == 4
    assert (tmp_path / "cold.py.log").read_text() == "compiled "
    assert caplog.text.count("Compiling numerical kernels") == 1


def test_a_notebook_without_ipywidgets_gets_lines(monkeypatch, capsys):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setattr("controlarm.core.progress.QUIET_SECONDS", 0)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with Progress(total=3, unit="fits") as progress:
        progress.update(0)
    assert capsys.readouterr().err == "0 of 3 fits\n"


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_goes_to_stderr_with_the_time_left(monkeypatch, capsys, terminal):
    monkeypatch.setattr("controlarm.core.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("controlarm.core.progress._LONGEST_SILENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    execute(plan(lambda x, max_lag: time.sleep(0.5)), execution=Execution(jobs=1, progress=True))
    output, errors = capsys.readouterr()
    assert not output and "2 of 3 fits, 2 failed, about 0:00:" in errors
    assert ("\x1b[" in errors) == terminal


def test_a_ufunc_is_sent_under_its_librarys_name_though_an_earlier_module_of_the_users_holds_it(tmp_path):
    (tmp_path / "early.py").write_text("from scipy.special import expit")
    code = """import importlib.util, sys
spec = importlib.util.find_spec("early")
early = sys.modules["early"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(early)
from controlarm.engine.usercode.payload import Pickler
print(Pickler().dumps(early.expit))"""
    sent = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "scipy.special" in sent and "early" not in sent
