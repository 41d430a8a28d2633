"""`controlarm discover`."""

from pathlib import Path
from typing import Annotated

import typer

from controlarm.cli.options import flag
from controlarm.cli.reading import Files, reads_files
from controlarm.core.text import printable
from controlarm.files.options import ReadOptions


@reads_files
def command(
    files: Files,
    method: Annotated[
        str, flag("--method", "NAME", "A built-in name (pcmci by default), or file.py:function.")
    ] = "pcmci",
    max_lag: Annotated[int, flag("--max-lag", "N", "The longest lag to look at; 3 by default.")] = 3,
    param: Annotated[list[str] | None, flag("--param", "NAME=VALUE", "A parameter of the method. Repeatable.")] = None,
    out: Annotated[Path | None, flag("--out", "FILE", "Write every pair's score as CSV, or a CauseMe result.")] = None,
    graph: Annotated[Path | None, flag("--graph", "FILE", "Draw the edges, as .png, .svg or .pdf.")] = None,
    fdr: Annotated[float | None, flag("--fdr", "LEVEL", "The false discovery rate; 0.05 by default.")] = None,
    top: Annotated[int | None, flag("--top", "N", "Select the N highest scores.")] = None,
    stability: Annotated[int | None, flag("--stability", "N", "Refit on N block resamples of time.")] = None,
    seed: Annotated[int, flag("--seed", "N", "For the method and the resamples; 0 by default.")] = 0,
    method_sha: Annotated[str | None, flag("--method-sha", "HASH", "The hash that CauseMe gave your method.")] = None,
    *,
    read: ReadOptions,
) -> None:
    """Find the edges in your own data, with any method."""
    from rich.console import Console

    from controlarm.report.edges import print_edges
    from controlarm.studies.discover.command import MethodFailed, Search, discover_files
    from controlarm.studies.discover.edges import Selection

    search = Search(
        files, method, param or (), max_lag, seed, read, Selection(fdr, top), stability, out, graph, method_sha
    )
    try:
        found = discover_files(search)
    except MethodFailed as failure:
        typer.echo(f"error: {printable(str(failure))}", err=True)
        raise typer.Exit(1) from None
    if isinstance(found, Path):
        print(printable(str(found)))
    else:
        print_edges(found, Console())
