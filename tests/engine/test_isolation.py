"""Whatever a method does costs only its own fit."""

import os
import re
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from engine.kit import ONE, TWO, contents, execute, is_running, lagged_correlation, light, plan, wait_for

from controlarm.core.errors import InputError
from controlarm.core.result import Result
from controlarm.engine.fit import perform
from controlarm.engine.local import guard
from controlarm.engine.local.pool import LocalBackend
from controlarm.engine.run import Execution, Tally, open_run
from controlarm.engine.tasks import Batcher, Task
from controlarm.engine.usercode.resolve import resolve

FAULTS = ("raise", "exit", "vanish", "crash", "killed", "memory", "hang", "spoil", "print", "close", "read", "none")


def faulty(x, max_lag, seed, folder):
    fault, scores = FAULTS[seed], lagged_correlation(x, max_lag)
    print(f"about to {fault}")
    if fault in ("vanish", "hang"):
        child = subprocess.Popen(["sleep", "600"], start_new_session=fault == "hang")
        (folder / fault).write_text(str(child.pid))
    if fault == "raise":
        raise ValueError("no good")
    if fault == "spoil":
        x[:] = 0
        np.seterr(all="raise")
        os.chdir("/")
        sys.stdout = None
    actions = {
        "exit": lambda: sys.exit(4),
        "vanish": lambda: os._exit(3),
        "crash": lambda: os.kill(os.getpid(), signal.SIGSEGV),
        "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
        "memory": lambda: np.ones(1 << 58),
        "hang": lambda: sum(range(1 << 60)),
        "print": lambda: [os.write(stream, b"noise\n" * 300_000) for stream in (1, 2)],
        "close": lambda: (sys.stdout.close(), os.dup2(os.open(os.devnull, os.O_WRONLY), 2), os.close(1), os.close(0)),
        "read": input,
        "none": lambda: (np.zeros(1) / 0, sys.stdout.flush()),
    }
    actions.get(fault, int)()
    return scores


def test_each_fault_costs_only_its_fit(tmp_path, capfd):
    fits = plan(resolve(faulty, folder=tmp_path), light(lagged_correlation), replicates=len(FAULTS))
    tally, results = execute(fits, execution=Execution(jobs=1, timeout=1))
    ended, controls = dict(zip(FAULTS, results[::2], strict=True)), results[1::2]

    assert tally == Tally(ok=16, failed=7, timeout=1)
    assert {fault: result.cause.split(" for an array")[0] for fault, result in ended.items() if result.cause} == {
        "raise": "ValueError: no good",
        "exit": "SystemExit: 4",
        "vanish": "the process exited with code 3",
        "crash": "the process crashed with SIGSEGV",
        "killed": "the process was killed by SIGKILL, likely for running out of memory",
        "memory": "MemoryError: Unable to allocate 2.00 EiB",
        "hang": "timed out after 1 s",
        "read": "EOFError: EOF when reading a line",
    }
    assert contents(controls) == contents(map(perform, fits[1::2]))
    assert contents([ended["spoil"], ended["none"]]) == contents([controls[FAULTS.index("spoil")], controls[-1]])
    assert 'raise ValueError("no good")' in ended["raise"].traceback
    assert all("test_isolation.py" in ended[fault].traceback for fault in ("raise", "crash", "hang"))
    assert all(r.traceback.count("about to") == 1 and f"to {f}" in r.traceback for f, r in ended.items() if r.cause)
    assert capfd.readouterr() == ("", "")
    wait_for(lambda: not any(is_running((tmp_path / fault).read_text()) for fault in ("vanish", "hang")))


@pytest.mark.slow
def test_a_failure_does_not_name_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.py").write_text("def method(x, max_lag):\n    print(__file__)\n    open(__file__ + '.npy')\n")
    _, (result,) = execute(plan(resolve(f"{tmp_path}/mine.py:method"), replicates=1), execution=ONE)
    assert "'~/mine.py.npy'" in result.cause
    assert 'File "~/mine.py", line 3' in result.traceback
    assert result.traceback.endswith("Last output:\n~/mine.py\n")


def test_a_fault_within_a_batch_costs_only_its_fit(monkeypatch):
    def mostly_quick(x, max_lag, seed):
        print(f"at {seed}")
        {100: lambda: 1 / 0, 400: lambda: os._exit(3), 700: lambda: time.sleep(60)}.get(seed, int)()
        return lagged_correlation(x, max_lag)

    sent, submit = [], LocalBackend.submit
    monkeypatch.setattr(LocalBackend, "submit", lambda *given: sent.append(len(given[1])) or submit(*given))
    monkeypatch.setattr(Batcher, "ended", lambda self, version, result: self._seconds.update({version: 0.0}))
    tally, results = execute(plan(mostly_quick, replicates=800), execution=Execution(jobs=1, timeout=1))
    assert tally == Tally(ok=797, failed=2, timeout=1) and len(sent) < 50
    printed = {
        seed: re.findall(r"^at \d+", result.traceback, re.M) for seed, result in enumerate(results) if result.cause
    }
    assert printed == {seed: [f"at {seed}"] for seed in (100, 400, 700)}
    alone = map(perform, plan(lagged_correlation, replicates=800)[1::7])
    assert all(np.array_equal(a.values, b.values) for a, b in zip(results[1::7], alone, strict=True) if not a.cause)


def test_only_methods_that_have_proved_quick_are_batched():
    def sizes(*versions, isolated=True):
        tasks = [Task(b"", 1, ((version, 0),), True, None) for version in versions * 6]
        return [len(batch) for batch in batcher.batches(tasks, lambda task: task, isolated=isolated)]

    batcher = Batcher()
    for version, result in ("a", Result("ok", 0.07)), ("b", Result("ok", 0)), ("slow", Result("ok", 1)):
        batcher.ended(version, result)
    assert sizes("a", "b") == [4, 6, 2]
    assert sizes("slow") == sizes("new") == sizes("a", isolated=False) == [1] * 6
    batcher.ended("b", Result("failed", 0))
    assert sizes("b") == [1] * 6


def test_a_slow_fit_is_named_with_what_the_timeout_would_do(monkeypatch, caplog):
    def slow(x, max_lag, seed):
        time.sleep(1.5 * (seed == 40))
        return abs(x[:4])

    with open_run(None) as run:
        run.execute(plan(slow), ONE)
        monkeypatch.setattr("controlarm.engine.watch._FIRST_NOTICE", 0.1)
        run.execute(plan(slow, replicates=50), ONE)
    assert re.search(
        r"slow has been running for 0:00:\d\d on the fit stage/chain/observed/40/.* add --timeout", caplog.text
    )


def test_fits_that_miss_the_deadline_are_left_without_a_result():
    def slow(x, max_lag, seed):
        time.sleep(60 * (seed >= 3))
        return abs(x[:4])

    with open_run(None) as run:
        run.execute(plan(slow), ONE)
        fits, start = plan(slow, replicates=50), time.monotonic()
        assert run.execute(fits, Execution(jobs=1, until=start + 0.3)) == Tally()
        assert time.monotonic() < start + 30
        assert [bool(result) for _, result in run.results(fits)] == [True] * 3 + [False] * 47


def test_a_crash_among_the_controls_of_one_task_spares_the_others():
    def crashing(x, max_lag):
        os._exit(1)

    _, results = execute(plan(light(crashing), light(lagged_correlation), replicates=1))
    assert [result.status for result in results] == ["failed", "ok"]


def test_one_worker_and_two_agree_and_stay_warm_and_single_threaded():
    def probe(x, max_lag, seed):
        import numba
        from threadpoolctl import threadpool_info

        assert {pool["num_threads"] for pool in threadpool_info()} | {numba.config.NUMBA_NUM_THREADS} == {1}
        return np.eye(4) * os.getpid()

    fits = plan(lagged_correlation, "ols", "granger", replicates=6)
    with open_run(None) as run:
        run.execute(fits, ONE)
        for number in (0, 1):
            assert run.execute(plan(probe, first=number, replicates=1), ONE) == Tally(ok=1)
        assert len({result.values[0, 0] for _, result in run.results(plan(probe, replicates=2))}) == 1
        user_and_built_in = plan(probe, light(probe), replicates=1)
        run.execute(user_and_built_in, ONE)
        assert len({result.values[0, 0] for _, result in run.results(user_and_built_in)}) == 2
        assert contents(result for _, result in run.results(fits)) == contents(execute(fits, execution=TWO)[1])


def test_imports_and_compilation_are_off_the_clock(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "sluggish.py").write_text("import time\ntime.sleep(0.8)")
    (tmp_path / "method.py").write_text("""
import time, numba, numba.extending
def slow_to_compile(): ...
numba.extending.overload(slow_to_compile)(lambda: time.sleep(0.8) or (lambda: 1))
def f(x, max_lag):
    import sluggish
    return abs(x[:4]) * numba.njit(lambda: slow_to_compile())()
""")
    tally, (result,) = execute(plan(f"{tmp_path}/method.py:f", replicates=1), execution=Execution(1, timeout=0.6))
    assert tally == Tally(ok=1) and result.seconds > 1.6


def test_a_leaking_worker_is_replaced(monkeypatch):
    def leaking(x, max_lag):
        os.environ.leak = [getattr(os.environ, "leak", None), b"x" * (30 << 20)]
        time.sleep(0.25)
        return np.eye(4) * os.getpid()  # Repeats are compared off the diagonal.

    monkeypatch.setattr(guard, "LARGEST_LEAK", 20 << 20)
    first, second, third = (result.values[0, 0] for result in execute(plan(leaking))[1])
    assert first == second != third


def test_a_method_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"can't be sent to a worker process.*lock"):
        execute(plan(lambda x, max_lag: lock))


def scenarios(method, number):
    return [fit for n in range(number) for fit in plan(method, replicates=20, scenario=f"s{n}", first=20 * n)]


def refusing_below(limit):
    return lambda x, max_lag, seed: 1 / 0 if seed < limit else abs(x[:4])


@pytest.mark.parametrize("number", [2, 5])
def test_failing_on_all_first_fits_stops_the_run(number):
    with open_run(None) as run:
        tally = run.execute(scenarios(refusing_below(1000), number), ONE)
        assert tally.failed <= 9 and "failed on all of its first" in tally.stopped
        assert "ZeroDivisionError" in tally.stopped
        assert run.execute(plan(lagged_correlation), ONE) == Tally(stopped=tally.stopped)


@pytest.mark.parametrize(("number", "expected"), [(1, Tally(failed=20)), (3, Tally(ok=40, failed=20))])
def test_refusing_one_scenario_does_not(number, expected):
    assert execute(scenarios(refusing_below(20), number))[0] == expected


def test_a_run_may_be_told_not_to_stop_early():
    execution = Execution(jobs=1, stop_early=False)
    assert execute(scenarios(refusing_below(1000), 3), execution=execution)[0] == Tally(failed=60)
