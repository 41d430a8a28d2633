"""Warm, interleaved medians, so that a noisy machine slows every contender alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Timed:
    seconds: float  # the median call
    result: Any  # of the warm-up call, for checking that contenders agree


def race(
    calls: Mapping[str, Callable[[], Any]],
    rounds: int = 5,
    seconds_a_turn: float = 0.1,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, Timed]:
    """Time each call on one thread. After a warm-up they take turns, and a quick call repeats to fill its turn."""
    with threadpool_limits(1):
        results = {name: call() for name, call in calls.items()}
    samples: dict[str, list[float]] = {name: [] for name in calls}
    with threadpool_limits(1):  # Again, for the libraries that the warm-up loaded.
        for _ in range(rounds):
            for name, call in calls.items():
                samples[name] += _turn(call, seconds_a_turn, clock)
    return {name: Timed(statistics.median(samples[name]), results[name]) for name in calls}


def duration(seconds: float) -> str:
    """`1.23 s`, `45.6 ms` or `789 µs`."""
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds:,.0f} s" if seconds >= 999.5 else f"{seconds * scale:.3g} {unit}"


def _turn(call: Callable[[], Any], seconds: float, clock: Callable[[], float]) -> list[float]:
    samples: list[float] = []
    while not samples or sum(samples) < seconds:
        start = clock()
        call()
        samples.append(clock() - start)
    return samples
