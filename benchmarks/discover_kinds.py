"""Kinds of data without edges, each with a version in which edges are planted. Every seed draws its own details.

A kind is noise with memory, and something laid over it. Planted edges join pairs that share no variable, so that
a pairwise test can be right too, and pass through the effect's own memory.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import controlarm as ca

ROWS, VARIABLES = 480, 4
EDGES = ((0, 1), (2, 3))
STRENGTH = 0.17  # The effect's noise moves by this much for one standard deviation of the cause.
Rng = np.random.Generator
KINDS: dict[str, Callable[[Rng, bool], np.ndarray | pd.DataFrame]] = {}


def kind(function):
    KINDS[function.__name__.replace("_", "-")] = function
    return function


def noise(rng, planted, rows=ROWS, memory=(0.0, 0.7), shocks=None):
    """Columns that each remember their last row, by a weight drawn from the range `memory`."""
    shocks = rng.normal(size=(VARIABLES, rows + 100)) if shocks is None else shocks
    weights, lags = rng.uniform(*memory, VARIABLES), rng.integers(1, 4, VARIABLES)
    x = np.array([lfilter([1], [1, -weight], own) for weight, own in zip(weights, shocks, strict=True)])
    for cause, effect in EDGES if planted else ():
        pushed = STRENGTH * shocks[effect].std() * np.roll(x[cause], lags[effect]) / x[cause].std()
        x[effect] += lfilter([1], [1, -weights[effect]], pushed)
    return x.T[100:]


def sizes(rng, low=1.0, high=4.0):
    return rng.uniform(low, high, VARIABLES) * rng.choice([1, 1, -1], VARIABLES)


def dated(x, step):
    return pd.DataFrame(x, pd.date_range("1980-01-01", periods=len(x), freq=step), list("abcdefghij")[: x.shape[1]])


def waves(rng, period, rows=ROWS):
    return sizes(rng) * np.sin(2 * np.pi * (np.arange(rows)[:, None] / period + rng.random(VARIABLES)))


def stepped(rng, places, rows=ROWS):
    return sum((np.arange(rows)[:, None] >= place) * rng.choice([1, -1]) * sizes(rng) for place in places)


def units(rng, lengths):
    """Each unit's number, and its level in each column: mostly shared, partly its own."""
    labels = np.repeat(np.arange(len(lengths)), lengths)
    return labels, (2.5 * rng.normal(size=(len(lengths), 1)) + rng.normal(size=(len(lengths), VARIABLES)))[labels]


@kind
def clean(rng, planted):
    return noise(rng, planted)


@kind
def season(rng, planted):
    """Monthly, with dates."""
    return dated(noise(rng, planted) + waves(rng, 12), "MS")


@kind
def season_any_shape(rng, planted):
    """No dates; any period from 5 to 60 rows, whole or not; a wave, a square, a saw or a peak."""
    period = rng.uniform(5, 60)
    period = round(period) if rng.random() < 0.7 else period
    phase = (np.arange(ROWS)[:, None] / period + rng.random(VARIABLES)) % 1
    shapes = [np.sin(2 * np.pi * phase), np.sign(phase - 0.5), 2 * phase - 1, 2 * np.exp(-50 * (phase - 0.5) ** 2)]
    return noise(rng, planted) + sizes(rng) * shapes[rng.integers(4)]


@kind
def season_in_spread(rng, planted):
    """The noise swells and shrinks with the season too."""
    wave = np.sin(2 * np.pi * (np.arange(ROWS)[:, None] / rng.choice([7, 12, 24]) + 0.1 * rng.random(VARIABLES)))
    return (4 + noise(rng, planted)) * (1 + 0.6 * wave)


@kind
def trend(rng, planted):
    """A line, a parabola, growth, an S or a root."""
    t = np.linspace(0, 1, ROWS)[:, None]
    shapes = [t, 4 * (t - 0.5) ** 2, np.expm1(4 * t) / 50, 1 / (1 + np.exp(12 - 24 * t)), np.sqrt(t)]
    return noise(rng, planted) + 2.5 * sizes(rng) * shapes[rng.integers(5)]


@kind
def step(rng, planted):
    """One to four steps."""
    return noise(rng, planted) + stepped(rng, rng.integers(20, ROWS - 20, rng.integers(1, 5)))


@kind
def all_at_once(rng, planted):
    """A trend, a step and a cycle."""
    line = np.linspace(0, 2, ROWS)[:, None] * sizes(rng)
    return noise(rng, planted) + line + stepped(rng, rng.integers(50, ROWS - 50, 1)) + waves(rng, rng.uniform(6, 40))


@kind
def stacked(rng, planted):
    """4 to 24 units, named in a column of text."""
    number = rng.choice([4, 8, 12, 16, 24])
    labels, levels = units(rng, [ROWS // number] * number)
    return pd.DataFrame(noise(rng, planted) + levels, columns=list("abcd")).assign(site=[f"S{n}" for n in labels])


@kind
def stacked_unnamed(rng, planted):
    """3 to 16 units of uneven lengths, and nothing that says so."""
    number = rng.integers(3, 17)
    return noise(rng, planted) + units(rng, 10 + rng.multinomial(ROWS - 10 * number, rng.dirichlet([4] * number)))[1]


@kind
def codes(rng, planted):
    """Outages that reach one column after another, written as a code."""
    x, code = noise(rng, planted) + 20, rng.choice([-200, -999, -1, 9999, -77.7])
    for start in rng.integers(0, ROWS - 12, 4):
        length = rng.integers(2, 8)
        for column in range(3):
            x[start + column : start + column + length, column] = code
    return x


@kind
def gaps(rng, planted):
    """A tenth of the cells are missing."""
    return np.where(rng.random((ROWS, VARIABLES)) < 0.1, np.nan, noise(rng, planted))


@kind
def random_walks(rng, planted):
    return noise(rng, planted, memory=(0.97, 1.0))


@kind
def shared_storms(rng, planted):
    """Calm and wild spells that all columns share, as prices do."""
    size = np.exp(0.15 * lfilter([1], [1, -0.97], rng.normal(size=ROWS + 100)))
    return noise(rng, planted, shocks=rng.normal(size=(VARIABLES, ROWS + 100)) * size)


@kind
def same_time(rng, planted):
    """The columns' noise is correlated at 0.6 within a step."""
    shocks = rng.normal(size=(VARIABLES + 1, ROWS + 100))
    return noise(rng, planted, shocks=0.4**0.5 * shocks[1:] + 0.6**0.5 * shocks[0])


@kind
def ten_strong(rng, planted):
    """Ten columns without memory, and planted edges that no method misses."""
    x = rng.normal(size=(ROWS, 10))
    for cause, effect in EDGES if planted else ():
        x[:, effect] += np.roll(x[:, cause], rng.integers(1, 4))
    return x


@kind
def alarms(rng, planted):
    """Ten alarms over 2,000 rows, on in 0.3% to 3% of them. A planted cause sets off its effect three times in ten."""
    x = rng.random((2000, 10)) < np.exp(rng.uniform(np.log(0.003), np.log(0.03)))
    for cause, effect in EDGES if planted else ():
        x[:, effect] |= np.roll(x[:, cause], rng.integers(1, 4)) & (rng.random(len(x)) < 0.3)
    return x.astype(float)


@kind
def rivers(rng, planted):
    """Eight Danube gauges, each from 1 January of another year."""
    years = danube()
    picks = zip(
        rng.choice(len(years), 8, replace=False), rng.choice(len(years[0].names), 8, replace=False), strict=True
    )
    x = np.column_stack([years[year].x[:365, gauge] for year, gauge in picks])
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    for cause, effect in EDGES if planted else ():
        past = np.column_stack([x[3 - lag : -lag, effect] for lag in (1, 2, 3)])
        weights = np.linalg.lstsq(past, x[3:, effect], rcond=None)[0]
        size = STRENGTH * (ROWS / len(x)) ** 0.5 * (x[3:, effect] - past @ weights).std()
        lag = rng.integers(1, 4)
        x[lag:, effect] += lfilter([1], [1, *-weights], size * x[:-lag, cause])
    return x


@cache
def danube():
    return ca.load_data("danube")
