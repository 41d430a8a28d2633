"""A picture of the edges that `discover` selected."""

import io
import logging
import textwrap
import warnings
from collections import defaultdict
from functools import partial

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text

from controlarm.core.arrays import Floats
from controlarm.core.text import printable
from controlarm.edges.results import Edges
from controlarm.report.panel import shortened

MOST_VARIABLES, MOST_IF_SMALL = 40, 16
MOST_ARROWS = 120
MOST_LABELLED = 30
_MOST_BOXES = 6  # in a small graph
_INK, _ARROW, _NODE = "#1b2733", "#1f6aa5", "#eef3f7"
_BEND = 0.14
_STYLE = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "svg.hashsalt": "controlarm"}

Pair = tuple[int, int]
log = logging.getLogger("controlarm")


def graph_picture(edges: Edges, kind: str) -> bytes:
    """Variables on a circle and an arrow for each pair, as `png`, `svg` or `pdf`."""
    picture = io.BytesIO()
    style = _STYLE if kind == "svg" else {**_STYLE, "font.family": _fonts_for("".join(edges.scores.names))}
    with rc_context(style), warnings.catch_warnings(record=True) as raised:  # type: ignore[arg-type]
        warnings.simplefilter("always")
        _figure(edges).savefig(picture, format=kind, dpi=150, bbox_inches="tight", pad_inches=0.25)
    if kind != "svg" and any("missing from" in str(warning.message) for warning in raised):
        log.warning("No installed font has all the letters of the names. An .svg picture uses the viewer's fonts.")
    return picture.getvalue()


def _fonts_for(text: str) -> list[str]:
    """The usual fonts, and then installed ones for the letters that those lack, such as Chinese."""
    families: list[str] = []
    lacking = set(map(ord, printable(text)))
    installed = sorted({font.name for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)})
    for family in (
        *rcParams["font.family"],
        *(name for name in installed if "lastresort" not in name.replace(" ", "").lower()),
    ):
        if not lacking:
            break
        letters = get_font(findfont(FontProperties(family=[family]))).get_charmap().keys()
        if not families or lacking & letters:
            families.append(family)
            lacking -= letters
    return families or rcParams["font.family"]


def _figure(edges: Edges) -> Figure:
    size = min(4.2 + 0.3 * min(len(edges.scores.names), MOST_VARIABLES), 14)
    figure = Figure(figsize=(size, size))
    axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
    key = draw_graph(axes, edges)
    axes.set_title(textwrap.fill(printable(f"{edges.method}: edges {edges.rule}"), int(11 * size)), color=_INK, size=11)
    axes.text(0.5, 0, textwrap.fill(key, int(14 * size)), transform=axes.transAxes, ha="center", va="top", size=9)
    return figure


def draw_graph(axes: Axes, edges: Edges, small: bool = False) -> str:
    """Draw the graph, as a picture of its own or `small`, in a panel of a page. Returns how to read it."""
    lags = _lags_by_pair(edges)
    variables, pairs = _what_fits(list(lags), len(edges.scores.names), MOST_IF_SMALL if small else MOST_VARIABLES)
    crowded = small and len(variables) > _MOST_BOXES
    axes.axis("off")
    angles = np.pi / 2 + 2 * np.pi * (0.5 - np.arange(len(variables))) / len(variables)
    places = dict(zip(variables, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    reach = 2.0 if crowded else 1.25
    axes.set(xlim=(-reach, reach), ylim=(np.sin(angles).min() - 0.3, np.sin(angles).max() + 0.3))
    node = _dot if crowded else partial(_box, letters=12 if small else 18)
    nodes = {k: node(axes, place, edges.scores.names[k]) for k, place in places.items()}

    strength = np.where(edges.selected, edges.values, 0).max(axis=2)
    for cause, effect in reversed(pairs):
        share = strength[cause, effect] / (strength.max() or 1)
        bend = _BEND if (effect, cause) in pairs else 0.0  # So that the two directions of a pair lie apart.
        _arrow(axes, nodes[cause], nodes[effect], share, bend)
        if not crowded and len(pairs) <= MOST_LABELLED and lags[cause, effect]:
            _label(axes, places[cause], places[effect], lags[cause, effect], bend)

    key = "Arrows run from cause to effect; wider ones score higher." if pairs else "No edge was selected."
    if len(pairs) < len(lags) or len(variables) < len(edges.scores.names):
        key += f" Shown: {len(pairs)} of {len(lags):,} pairs, {len(variables)} of {len(strength):,} variables."
    return key


def _lags_by_pair(edges: Edges) -> dict[Pair, list[int]]:
    """The selected lags of each pair, strongest pair first."""
    lags: dict[Pair, list[int]] = defaultdict(list)
    for cause, effect, index in zip(*np.unravel_index(edges.ranked(True), edges.selected.shape), strict=True):
        lags[int(cause), int(effect)] += [] if (lag := edges.lags[index]) is None else [lag]
    return lags


def _what_fits(pairs: list[Pair], variables: int, most: int) -> tuple[list[int], list[Pair]]:
    """The variables of the strongest pairs, then any others, and the strongest pairs among them."""
    by_strength = dict.fromkeys([*(k for pair in pairs for k in pair), *range(variables)])
    kept = set(list(by_strength)[:most])
    return sorted(kept), [pair for pair in pairs if kept.issuperset(pair)][:MOST_ARROWS]


def _box(axes: Axes, place: Floats, name: str, letters: int) -> Text:
    """Drawn before the arrows: they stop at its box, which gets its size only when drawn."""
    text = "\n".join(textwrap.wrap(printable(name), letters, max_lines=3, placeholder="…"))
    outline = {"boxstyle": "round,pad=0.45", "facecolor": _NODE, "edgecolor": _INK, "linewidth": 0.8}
    return axes.text(place[0], place[1], text, ha="center", va="center", size=10, color=_INK, bbox=outline, zorder=0)


def _dot(axes: Axes, place: Floats, name: str) -> Text:
    """A dot with its name outside the circle, where boxes would hide the arrows between neighbours."""
    x, y = place
    axes.text(
        x + np.copysign(0.12, x),
        1.06 * y,
        shortened(name, 78, 10),
        ha="left" if x > 0 else "right",
        va="center",
        size=10,
        color=_INK,
    )
    return axes.text(
        x, y, " ", ha="center", va="center", size=5, bbox={"boxstyle": "circle", "facecolor": _INK}, zorder=0
    )


def _arrow(axes: Axes, cause: Text, effect: Text, share: float, bend: float) -> None:
    arrow = FancyArrowPatch(
        cause.get_position(),
        effect.get_position(),
        patchA=cause.get_bbox_patch(),
        patchB=effect.get_bbox_patch(),
        shrinkB=4,
        arrowstyle="-|>",
        connectionstyle=f"arc3,rad={bend}",
        mutation_scale=13 + 9 * share,
        linewidth=0.6 + 3.4 * share,
        joinstyle="miter",
        color=_ARROW,
    )
    axes.add_patch(arrow)


def _label(axes: Axes, start: Floats, end: Floats, lags: list[int], bend: float) -> None:
    along = 0.42  # Off centre, where fewer arrows cross.
    dx, dy = end - start
    x, y = start + along * (end - start) + 2 * along * (1 - along) * bend * np.array([dy, -dx])
    text = "lag " + ", ".join(map(str, sorted(lags[:4]))) + (", …" if len(lags) > 4 else "")
    backing = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": "none"}
    axes.text(x, y, text, ha="center", va="center", size=8, color=_INK, bbox=backing, zorder=3)
