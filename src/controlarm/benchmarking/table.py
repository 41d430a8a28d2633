"""The table of a paper, methods by scenarios: laid out once, and written as blocks, Markdown, CSV or LaTeX."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields

from controlarm.benchmarking.record import FEWEST_TO_TEST, BesidePublished, Cell, MetricRecord, ScoreTable, Tuned
from controlarm.core.record import ScenarioRecord
from controlarm.core.text import count, listing
from controlarm.report import markdown
from controlarm.report.blocks import Paragraph, Row, Table
from controlarm.report.common import scenario_settings
from controlarm.report.latex_text import tex_anywhere
from controlarm.report.tables import csv_text
from controlarm.report.wording import MISSING, number, visible

CELL_COLUMNS = [field.name for field in fields(Cell)]
PUBLISHED = "published, not rerun"
_TUNED, _CUT = "†", "longest episode"
_WIDEST_MARKDOWN = 8  # scenarios
_WIDEST_LATEX = 5  # scenarios that fit across the narrowest page
_IN_ONE_COLUMN = 2  # scenarios that fit in one column of two
_WITH_SETTINGS, _LONGEST_WHOLE = re.compile(r"([\w-]+)\[([^\]]+)\](.*)"), 32
_LONGEST_NAME, _LONGEST_HEAD = 14, 10  # in characters; a longer one is wrapped


@dataclass(frozen=True)
class Entry:
    """A cell in words. `spread` is the longer half of its interval, and `remark` says what its mean lacks."""

    value: str
    spread: str = ""
    remark: str = ""
    best: bool = False

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.value, self.spread and f"±{self.spread}", self.remark]))


@dataclass(frozen=True)
class Layout:
    """One table to print. A row is a name with its entries; one with no entries names the rows under it.

    `notes` stand under it: each scenario's name, with its settings.
    """

    title: str
    caption: str
    heads: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Entry]]]
    notes: Mapping[str, str]

    @property
    def block(self) -> Table:
        rows = [Row(("Method", *self.heads), "head")]
        for name, entries in self.rows:
            bold = frozenset(index for index, entry in enumerate(entries, 1) if entry.best)
            rows.append(Row((name, *(entry.text for entry in entries)), "body" if entries else "group", bold))
        return Table(self.caption, rows, detail=False)

    @property
    def paragraphs(self) -> list[Paragraph]:
        return [Paragraph(f"{settings}.", f"{name}:", "quiet") for name, settings in self.notes.items()]


def layouts(
    table: ScoreTable, scenarios: Sequence[ScenarioRecord], widest: int, marker: str = "Bold"
) -> Iterator[Layout]:
    """For each metric, the table in as few parts as leave none with over `widest` scenarios; then published figures."""
    settings = {scenario.name: scenario_settings(scenario) for scenario in scenarios}
    heads = short_names(table.replicates)
    for metric in table.metrics:
        columns = table.columns(metric)
        largest = max((abs(cell.mean or 0) for column in columns.values() for cell in column), default=0.0)
        form = ".3f" if largest < 10 else ".1f"
        for shown in _parts(list(columns), widest):
            rows = [
                (_marked(table, cells[0].method), [*(_entry(table, c, form) for c in cells), _time(table, cells[0])])
                for cells in zip(*(columns[name] for name in shown), strict=True)
            ]
            caption = _caption(table, metric, {heads[name]: columns[name] for name in shown}, marker)
            notes = {heads[name]: settings[name] for name in shown}
            yield Layout(metric.name, caption, [*notes, "s/fit"], rows, notes)
        for beside in table.published:
            if beside.metric == metric.name:
                yield from _published(table, beside, metric, form, settings[beside.scenario])


def short_names(names: Collection[str]) -> dict[str, str]:
    """What to call each scenario in a head or a sentence. A long list of settings keeps those that tell it apart."""
    long = {name: match for name in names if len(name) > _LONGEST_WHOLE and (match := _WITH_SETTINGS.fullmatch(name))}
    short = {name: name for name in names}
    for name, match in long.items():
        rivals = [
            m[2].split(",") for other, m in long.items() if other != name and (m[1], m[3]) == (match[1], match[3])
        ]
        own, kept = match[2].split(","), []
        for setting in own:
            if any(setting not in rival for rival in rivals):
                kept.append(setting)
                rivals = [rival for rival in rivals if setting in rival]
        if not rivals and len(kept := kept or own[:1]) < len(own):
            short[name] = f"{match[1]}[{','.join(kept)},…]{match[3]}"
    return short if len(set(short.values())) == len(short) else {name: name for name in names}


def seconds(value: float | None) -> str:
    """Two significant digits, and no exponent."""
    if value is None:
        return MISSING
    if value < 0.001:
        return "<.001"
    return f"{value:.{3 if value < 0.1 else 2 if value < 1 else 1 if value < 10 else 0}f}"


def chosen_text(tuned: Tuned) -> str:
    """The setting that a grid chose, and for which replicates, where not for all."""
    setting = ", ".join(f"{key}={value}" for key, value in (tuned.chosen or {}).items()) or "every setting failed"
    where = " to ".join(dict.fromkeys(map(str, (*tuned.scored[:1], *tuned.scored[-1:]))))
    return visible(f"{setting} (for replicate{'s' * (len(tuned.scored) > 1)} {where})" if where else setting)


def _parts(names: Sequence[str], widest: int) -> list[Sequence[str]]:
    parts = -(-len(names) // widest)
    size = -(-len(names) // parts)
    return [names[start : start + size] for start in range(0, len(names), size)]


def _marked(table: ScoreTable, method: str) -> str:
    return method + _TUNED * any(each.method == method for each in table.tuned)


def _time(table: ScoreTable, cell: Cell) -> Entry:
    return Entry(seconds(table.seconds(cell.method)))


def _is_cut(table: ScoreTable, cell: Cell) -> bool:
    return cell.scenario in table.cut.get(cell.method, ())


def _entry(table: ScoreTable, cell: Cell, form: str) -> Entry:
    if cell.mean is None:
        return Entry("failed" if cell.failed and cell.seconds is None else MISSING)
    spread = ""
    if cell.low is not None and cell.high is not None:
        spread = number(max(cell.mean - cell.low, cell.high - cell.mean), form)
    remark = ", ".join([f"{cell.failed} failed"] * bool(cell.failed) + [_CUT] * _is_cut(table, cell))
    return Entry(number(cell.mean, form), spread, remark and f"({remark})", cell.best)


def _caption(table: ScoreTable, metric: MetricRecord, columns: Mapping[str, Sequence[Cell]], marker: str) -> str:
    """It explains the marks that this part of the table has, and no others."""
    cells = [cell for column in columns.values() for cell in column]
    sizes = [table.replicates[column[0].scenario] for column in columns.values()]
    over = count(sizes[0], "replicate") if len(set(sizes)) == 1 else f"{listing(map(str, sizes))} replicates, in order"
    interval = f", ± half of its {100 * (1 - table.level):g}% t interval" * (max(sizes) > 1)
    untested = [scenario for scenario, column in columns.items() if not any(cell.best for cell in column)]
    sentences = [f"Mean {metric.label} over {over} ({metric.better} is better){interval}"]
    if len(untested) < len(columns):
        sentences.append(
            f"{marker} marks the best in a column, and those that a paired t-test with Holm's correction cannot tell "
            "from it"
        )
    if untested and len(table.methods) > 1:
        sentences.append(
            f"No test was made on {listing(untested)}: it needs {FEWEST_TO_TEST} replicates, and two methods with a "
            "value on all of them"
        )
    sentences.append("s/fit is the median time of one fit, in seconds, over all scenarios")
    if any(cell.failed for cell in cells):
        sentences.append("A mean leaves out the fits that failed, and is then compared with no other")
    if any(_is_cut(table, cell) for cell in cells):
        sentences.append(f"A method that can't be told where episodes end saw only the {_CUT}")
    if table.tuned:
        sentences.append(
            f"{_TUNED} Tuned on each scenario over a grid, against the true graphs of development replicates, which "
            "are never those that the chosen setting is scored on"
        )
    return ". ".join(sentences)


def _published(
    table: ScoreTable, beside: BesidePublished, metric: MetricRecord, form: str, settings: str
) -> Iterator[Layout]:
    """A table of its own, with nothing bold: a figure that was not rerun is paired with none of ours."""
    caption = (
        f"{metric.label[:1].upper()}{metric.label[1:]} on each recording of {beside.scenario}. The published figures "
        f"are from {beside.source.rstrip('.')}. They were not rerun, and may rest on other lags, tuning and scoring"
    )
    groups = {"run here": {_marked(table, name): row for name, row in beside.ours.items()}, PUBLISHED: beside.published}
    for shown in _parts(beside.recordings, _WIDEST_LATEX):
        places, rows = [beside.recordings.index(name) for name in shown], list[tuple[str, Sequence[Entry]]]()
        for group, methods in groups.items():
            rows.append((group, ()))
            rows += [(name, [Entry(number(row[place], form)) for place in places]) for name, row in methods.items()]
        yield Layout(f"{metric.name} on {beside.scenario}", caption, shown, rows, {beside.scenario: settings})


def cell_rows(table: ScoreTable) -> list[list[object]]:
    return [[visible(part) if isinstance(part, str) else part for part in astuple(cell)] for cell in table.cells]


def table_csv(table: ScoreTable, scenarios: Sequence[ScenarioRecord]) -> str:
    """A row for each cell, with the setting that a grid chose, and the scenario's own settings."""
    settings = {scenario.name: visible(scenario_settings(scenario)) for scenario in scenarios}
    rows = []
    for row, cell in zip(cell_rows(table), table.cells, strict=True):
        tuned = (each for each in table.tuned if (each.scenario, each.method) == (cell.scenario, cell.method))
        data = settings[cell.scenario] + f"; only the {_CUT}" * _is_cut(table, cell)
        rows.append([*row, "; ".join(map(chosen_text, tuned)), data])
    return csv_text([*CELL_COLUMNS, "tuned", "settings"], rows)


def table_markdown(table: ScoreTable, scenarios: Sequence[ScenarioRecord]) -> str:
    parts = (
        markdown.table_markdown(layout.block, [Paragraph(f"{layout.caption}."), *layout.paragraphs])
        for layout in layouts(table, scenarios, _WIDEST_MARKDOWN)
    )
    return "\n\n".join(parts) + "\n"


def table_latex(table: ScoreTable, scenarios: Sequence[ScenarioRecord]) -> str:
    return latex_floats(layouts(table, scenarios, _WIDEST_LATEX))


def latex_floats(tables: Iterable[Layout]) -> str:
    """They need only booktabs, and fit a page of one column or of two."""
    floats = [_float(layout, place) for place, layout in enumerate(tables, 1)]
    return "\n\n".join(["% Written by controlarm. It needs \\usepackage{booktabs}.", *floats]) + "\n"


def _float(layout: Layout, place: int) -> str:
    timed = layout.heads[-1] == "s/fit"
    columns = len(layout.heads) - timed
    # The shares of the line that a wrapped name and a wrapped head may take.
    kind, name_share, head_share = (
        ("table", 0.3, 0.22)
        if columns <= _IN_ONE_COLUMN
        else ("table*", 0.865 - 0.135 * columns, min(0.62 / columns, 0.14))
    )
    lines = [" & ".join(["Method", *(_fitted(h, _LONGEST_HEAD, "b", head_share, r"\centering") for h in layout.heads)])]
    for name, entries in layout.rows:
        rule = "\\midrule\n" * (len(lines) == 1 or not entries)
        if entries:
            cells = [_fitted(name, _LONGEST_NAME, "t", name_share, r"\raggedright"), *map(_cell, entries)]
        else:
            cells = [rf"\multicolumn{{{len(layout.heads) + 1}}}{{@{{}}l}}{{\emph{{{tex_anywhere(name)}}}}}"]
        lines.append(rule + " & ".join(cells))
    notes = (rf"\emph{{{tex_anywhere(name)}}}: {tex_anywhere(text)}.\par" for name, text in layout.notes.items())
    label = re.sub(r"[^A-Za-z0-9]+", "-", layout.title)
    return "\n".join(
        [
            rf"\begin{{{kind}}}[t]",
            rf"\caption{{{tex_anywhere(layout.caption)}.}}\label{{tab:{label}-{place}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{1pt}",
            rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}l{'c' * columns}{'r' * timed}@{{}}}}",
            r"\toprule",
            *(line + r" \\" for line in lines),
            r"\bottomrule",
            r"\end{tabular*}\par",
            r"\smallskip\raggedright\scriptsize",
            *notes,
            rf"\end{{{kind}}}",
        ]
    )


def _fitted(text: str, longest: int, edge: str, share: float, alignment: str) -> str:
    whole = tex_anywhere(text)
    if len(text) <= longest and "U+" not in whole:  # A code point in place of a letter takes much more room.
        return whole
    pieces = re.findall(r".{1,10}?(?=\[)|.{0,9}?[-_/.,=+: ]|.{1,10}?(?=$)|.{1,4}", text, re.DOTALL)
    broken = r"\allowbreak{}".join(map(tex_anywhere, pieces))
    return rf"\parbox[{edge}]{{{share:.3f}\linewidth}}{{{alignment}\strut {broken}\strut}}"


def _cell(cell: Entry) -> str:
    value = rf"\textbf{{{tex_anywhere(cell.value)}}}" if cell.best else tex_anywhere(cell.value)
    text = value + (rf"{{\tiny\,$\pm${cell.spread.removeprefix('0')}}}" if cell.spread else "")
    under = "".join(rf"\\[-2pt]\tiny {words}" for words in re.findall(r"\S*\d \S+|\S+", cell.remark))
    return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{text}{under}\end{{tabular}}" if under else text
