"""A finished run's report, its fits and its table of scores, from its store alone. Nothing is fitted."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from controlarm.auditing.entries import MethodEntry
from controlarm.auditing.report.report import Report
from controlarm.benchmarking.board.report import Board
from controlarm.benchmarking.judge import benchmark_table, score_table
from controlarm.benchmarking.record import STAGE, ScoreTable
from controlarm.benchmarking.report import Benchmark
from controlarm.benchmarking.table import table_csv, table_latex, table_markdown
from controlarm.core.arguments import PathLike, as_tuple
from controlarm.core.errors import InputError, unknown
from controlarm.core.files import check_destination, write_whole
from controlarm.core.findings import CANDIDATE
from controlarm.core.record import ScenarioRecord
from controlarm.core.seeds import digest
from controlarm.core.text import count
from controlarm.engine.store.folder import strict_json
from controlarm.engine.store.reader import StoredRun, read_run
from controlarm.paper.report import Reproduction
from controlarm.report.html import render_html
from controlarm.report.markdown import render_markdown
from controlarm.report.reportable import Reportable
from controlarm.report.tables import COLUMNS, fit_rows
from controlarm.scenarios.draws import OBSERVED
from controlarm.stats.metrics import METRICS, Metric, as_metric
from controlarm.stats.table import FitTable

AnyReport = Report | Benchmark | Board | Reproduction
SUFFIXES = {"html": ".html", "md": ".md", "latex": ".tex", "csv": ".csv", "json": ".json"}

log = logging.getLogger("controlarm")


def finished_run(folder: Path) -> StoredRun:
    """The folder's latest run; if that hasn't finished, the latest that has, with a warning."""
    latest = read_run(folder)
    if latest.report is not None:
        return latest
    earlier = read_run(folder, finished=True)
    if earlier.report is not None:
        log.warning("The latest run in %s has not finished. This is the last one there that did.", folder)
    return earlier


def load_run(folder: PathLike) -> AnyReport:
    """The report of a finished run, as `audit`, `benchmark`, `board` or `reproduce` returned it. It fits nothing."""
    return report_in(finished_run(Path(folder)))


def report_in(run: StoredRun) -> AnyReport:
    stored, folder = run.report, run.folder
    if stored is None:
        raise InputError(
            f"the run in {folder} has not finished, so it has no report. If it is no longer running, run the same "
            "command again: the finished fits are kept."
        )
    kinds: dict[str, type[AnyReport]] = {"benchmark": Benchmark, "board": Board, "reproduction": Reproduction}
    return kinds.get(stored.get("kind", ""), Report).from_dict(stored)


def choose_format(name: str | None, out: Path | None) -> str | None:
    """The format that was named, else the one that `out` ends in. None asks for the terminal's summary."""
    if name is not None and name not in SUFFIXES:
        raise unknown("format", name, SUFFIXES)
    if name or out is None:
        return name
    for known, suffix in SUFFIXES.items():
        if out.suffix.lower() == suffix:
            return known
    raise InputError(f"{out} names no format. End it in one of {', '.join(SUFFIXES.values())}, or give --format.")


def export_report(folder: Path, form: str, out: Path | None) -> str:
    """The report as text, which is written to `out` if that is given. LaTeX's figures are written beside it."""
    run = finished_run(folder)
    report = report_in(run)
    if out is not None:
        check_destination(out, page_of=folder if form == "html" else None)
    if form == "json":
        text = strict_json(run.report or {})  # as it was stored, in the format of its day
    elif form == "latex":
        text = _latex_with_figures(report, out)
    elif form == "csv":
        text = report.to_csv()
    else:
        text = (render_html if form == "html" else render_markdown)(report.document())
    if out is not None:
        write_whole(out, text.encode())
    return text


def _latex_with_figures(report: Reportable, out: Path | None) -> str:
    from controlarm.report.latex import render_latex
    from controlarm.report.latex_text import unprintable

    # Without a name of its own, the folder is named by the content, so that no other report's figures are replaced.
    named = out is not None and re.fullmatch(r"[A-Za-z0-9][\w-]*", out.stem, re.ASCII)
    name = f"{named[0]}-figures" if named else f"figures-{digest(report.to_dict())[:8]}"
    latex, home = render_latex(report.document(), name), out.parent if out else Path()
    for path, content in latex.figures.items():
        try:
            write_whole(home / path, content)
        except InputError as error:
            raise InputError(f"{error} Give --out a .tex file in a folder that you can write to.") from None
    if latex.figures:
        log.info("%s went to %s. Keep that folder beside the LaTeX.", count(len(latex.figures), "figure"), home / name)
    if lacking := unprintable(latex.source):
        log.warning(
            "pdflatex has no glyph for %s of the names: it will show their code points.",
            count(len(lacking), "character"),
        )
    return latex.source


if TYPE_CHECKING:
    import pandas as pd

_WRITERS = {"latex": table_latex, "md": table_markdown, "csv": table_csv}


def load_fits(folder: PathLike, metrics: Sequence[str | Metric] | None = None) -> pd.DataFrame:
    """A run's fits as in `fits.csv`, with every built-in metric or with those given, from the stored scores."""
    import pandas as pd

    run, wanted = finished_run(Path(folder)), [*map(as_metric, as_tuple(metrics) or METRICS)]
    names = [metric.name for metric in wanted]
    rows = fit_rows(in_order_of_stages(run, run.table()).measured(wanted), names)
    return pd.DataFrame(list(rows), columns=[*COLUMNS, *names]).astype(dict.fromkeys(names, float))


def in_order_of_stages(run: StoredRun, table: FitTable) -> FitTable:
    """`fits.csv` has one row for a place, from the first stage that has it. On a single real series, stages differ."""
    order = {stage: index for index, stage in enumerate(run.plan.get("stages", ()))}
    return FitTable(sorted(table, key=lambda row: order.get(row[0].stage, 0)))


def render(
    folder: PathLike,
    format: str | None = None,
    out: PathLike | None = None,
    *,
    table: bool = False,
    metrics: Sequence[str | Metric] | None = None,
) -> str:
    """A finished run's report as text, which is also written to `out` if that is given.

    Args:
        folder: The run folder.
        format: "html", "md", "latex", "csv" or "json". By default it is what `out` ends in, or else "md".
        table: Give only the table of methods by scenarios, as "latex", "md" or "csv".
        metrics: The metrics of that table, in place of the run's own.
    """
    home, path = Path(folder), None if out is None else Path(out)
    form = choose_format(format, path) or "md"
    if metrics and not table:
        raise InputError("--metric chooses the metric of --table. Add --table, or leave it out.")
    if not table:
        return export_report(home, form, path)
    if form not in _WRITERS:
        raise InputError(f"--table writes {', '.join(_WRITERS)}, not {form}. Choose one of them with --format.")
    run = finished_run(home)
    if isinstance(report := report_in(run), Board) and not metrics:
        text = report.table(form)
    else:
        text = _WRITERS[form](*stored_scores(run, [*map(as_metric, as_tuple(metrics))]))
    if path is not None:
        check_destination(path)
        write_whole(path, text.encode())
    return text


def stored_scores(run: StoredRun, metrics: Sequence[Metric]) -> tuple[ScoreTable, Sequence[ScenarioRecord]]:
    """A benchmark's table, or that of an audit's baselines, with its scenarios. Without `metrics`, by the run's own."""
    report = report_in(run)
    if isinstance(report, Benchmark):
        if not metrics:
            return report.table, report.plan.scenarios
        scores = benchmark_table(report.plan, run.table().of_stage(STAGE).measured(metrics), metrics)
        return replace(scores, tuned=report.table.tuned, cut=report.table.cut), report.plan.scenarios
    if not isinstance(report, Report) or "baselines" not in report.plan.stages or report.stopped:
        raise InputError(f"{run.folder} has no table of methods by scenarios. Run a benchmark, or the stage baselines.")
    audited, metrics = report.plan, metrics or [METRICS["auroc"]]
    others = audited.controls["baselines"]
    name = f"{audited.candidate} (audited)" if audited.candidate in others else audited.candidate
    fits = FitTable(
        (replace(fit, role=name) if fit.role == CANDIDATE else fit, result)
        for fit, result in run.table().of_stage("baselines")
        if fit.arm == OBSERVED
    )
    scenarios = [scenario for scenario in audited.scenarios if "baselines" in scenario.stages]
    exports = [role for role, method in audited.methods.items() if MethodEntry(method.reference or "").folder]
    untimed = [name if role == CANDIDATE else role for role in exports]
    return score_table(fits.measured(metrics), scenarios, [name, *others], metrics, audited.level, untimed), scenarios
